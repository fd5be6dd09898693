#pragma once

// Helpers for the commands that list pools.

#include "clients/cli/flags/groups.h"
#include "rollcall/client.h"
#include "services/common/status_macros.h"

namespace rollcall::cli {

// Fetches every page of a list, and merges them into one response.
template <typename Request, typename Response>
absl::StatusOr<Response> FetchAllPages(Client& client,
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

// Warns on standard error about anything that may be missing from a list of pools, since the list
// itself does not show that. Returns true if the list may be incomplete. With `needs_source`,
// having no matching source counts as incomplete.
absl::StatusOr<bool> WarnAboutMissingCoverage(Client& client, const std::string& source_glob,
                                              bool needs_source);

// Validates the flags, and converts them to a filter.
absl::StatusOr<v1::PoolFilter> ParsePoolFilter(const PoolFilterFlags& flags,
                                               const std::string& source);

// Returns "cannot describe CLUSTER/POOL: PROBLEM".
std::string DescribeUnread(const v1::Unread& unread);

}  // namespace rollcall::cli
