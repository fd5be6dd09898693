#pragma once

// Helpers for the commands that read history.

#include <optional>

#include "clients/cli/backend.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"

namespace rollcall::cli {

// Parses the command's only target. If none was given, returns a target without a kind, which only
// filters a list.
absl::StatusOr<v1::Target> ParseSingleTarget(const TargetFlags& targets, const DataFlags& data);

// Opens a client for a service or for files. Fails in direct mode, which keeps no history.
absl::StatusOr<std::unique_ptr<Client>> OpenHistory(const DataFlags& data);

// Sets the request's `since` and `until`, where the flags give them.
template <typename Request>
absl::Status SetPeriod(const PeriodFlags& period, const DataFlags& data, Request& request) {
  ASSIGN_OR_RETURN(const std::optional<absl::Time> since, data.ParseTime("--since", period.since));
  ASSIGN_OR_RETURN(const std::optional<absl::Time> until, data.ParseTime("--until", period.until));
  if (since && until && *since >= *until) return InvalidArgument("--since must be before --until");
  if (since) *request.mutable_since() = ToProto(*since);
  if (until) *request.mutable_until() = ToProto(*until);
  return absl::OkStatus();
}

// Pages through a list until it has `limit` items. `next_page_token` is set if there may be more.
template <typename Request, typename Response, typename Count>
absl::StatusOr<Response> FetchUpTo(Client& client,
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
