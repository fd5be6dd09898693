#pragma once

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

}  // namespace rollcall::cli
