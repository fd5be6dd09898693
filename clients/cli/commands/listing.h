#pragma once

#include "clients/cli/flags/groups.h"
#include "rollcall/client.h"
#include "services/common/status_macros.h"

namespace rollcall::cli {

// Every page of a list, as one reply.
template <typename Request, typename Response>
absl::StatusOr<Response> AllPages(Client& client,
                                  absl::StatusOr<Response> (Client::*list)(const Request&),
                                  Request request) {
  request.set_page_size(1000);
  Response all;
  do {
    ASSIGN_OR_RETURN(const Response page, (client.*list)(request));
    all.MergeFrom(page);
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  all.clear_next_page_token();
  return all;
}

// A list of pools looks complete whatever is missing from it, so this says what is, on standard
// error. Returns whether anything is. With `needs_source`, having no source at all counts.
absl::StatusOr<bool> WarnAboutMissingCoverage(Client& client, const std::string& source_glob,
                                              bool needs_source);

// The filter that the flags give.
absl::StatusOr<v1::PoolFilter> FilterOf(const PoolFilterFlags& flags, const std::string& source);

}  // namespace rollcall::cli
