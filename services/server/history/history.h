#pragma once

// Queries that read only the store. They may run on any thread, and do not block ingestion.

#include <string>

#include "rollcall/clock.h"
#include "rollcall/store.h"
#include "rollcall/v1/past.pb.h"
#include "services/engine/clusters/support_dates.h"
#include "services/engine/lists/paging.h"
#include "services/engine/lists/pool_filter.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// The dependencies of a history query.
struct HistoryReader {
  const Store& store;
  const Providers& providers;
  const Clock& clock;
  const SupportDates* support_dates = nullptr;  // Null if the user has given none.
};

absl::StatusOr<v1::ListHistoryResponse> ListHistory(const HistoryReader& history_reader,
                                                    const v1::ListHistoryRequest& request,
                                                    const AccessScope& access = {});

absl::StatusOr<v1::ListRolloutsResponse> ListRollouts(const HistoryReader& history_reader,
                                                      const v1::ListRolloutsRequest& request,
                                                      const AccessScope& access = {});

absl::StatusOr<v1::GetTimelineResponse> GetTimeline(const HistoryReader& history_reader,
                                                    const v1::GetTimelineRequest& request,
                                                    const AccessScope& access = {});

absl::StatusOr<v1::ListWaitsResponse> ListWaits(const HistoryReader& history_reader,
                                                const v1::ListWaitsRequest& request,
                                                const AccessScope& access = {});

// For requests that set `at`. These return stored verdicts, and evaluate nothing.
absl::StatusOr<v1::GetVerdictResponse> GetVerdictAt(const HistoryReader& history_reader,
                                                    const v1::GetVerdictRequest& request,
                                                    const AccessScope& access = {});
absl::StatusOr<v1::ListPoolsResponse> ListPoolsAt(const HistoryReader& history_reader,
                                                  const v1::ListPoolsRequest& request,
                                                  const AccessScope& access = {});
absl::StatusOr<v1::ListFleetClustersResponse> ListFleetClustersAt(
    const HistoryReader& history_reader, const v1::ListFleetClustersRequest& request,
    const AccessScope& access = {});

// Converts between a revision and a resume token. Parsing a token from another epoch fails with
// OUT_OF_RANGE.
std::string RevisionToken(const Store& store, Revision revision);
absl::StatusOr<Revision> ParseRevisionToken(const Store& store, const std::string& token);

// Returns the next WatchPools message, which may be empty, and advances `cursor` past the entries
// read. Fails with OUT_OF_RANGE if entries after `cursor` have been pruned.
absl::StatusOr<v1::WatchPoolsResponse> ReadPoolChanges(const Store& store, const PoolFilter& filter,
                                                       Revision& cursor);

}  // namespace rollcall
