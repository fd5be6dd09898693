#pragma once

// What the commands that ask about the past share.

#include <optional>

#include "clients/cli/backend.h"

namespace rollcall::cli {

// The command's one target. Without one, a target that has no kind, and so only narrows a list.
absl::StatusOr<v1::Target> SoleTarget(const TargetFlags& targets, const std::string& source);

// A client of a service or of files, since a cluster itself has no past.
absl::StatusOr<std::unique_ptr<Client>> OpenHistory(const DataFlags& data);

// Pages through a list until it has `limit` items. `next_page_token` is set if there may be more.
template <typename Request, typename Response, typename Count>
absl::StatusOr<Response> FirstPages(Client& client,
                                    absl::StatusOr<Response> (Client::*list)(const Request&),
                                    Request request, int limit, const Count& count) {
  Response all;
  do {
    request.set_page_size(limit - count(all));
    absl::StatusOr<Response> page = (client.*list)(request);
    if (!page.ok()) return page;
    all.MergeFrom(*page);
    all.set_next_page_token(page->next_page_token());
    request.set_page_token(page->next_page_token());
  } while (!request.page_token().empty() && count(all) < limit);
  return all;
}

}  // namespace rollcall::cli
