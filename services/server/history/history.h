#pragma once

// Questions that the store answers alone. Any thread may ask them, and ingest goes on meanwhile.

#include <string>

#include "rollcall/clock.h"
#include "rollcall/store.h"
#include "rollcall/v1/past.pb.h"
#include "services/engine/lists/paging.h"
#include "services/engine/lists/pool_filter.h"
#include "services/providers/common/providers.h"

namespace rollcall {

struct HistoryReader {
  const Store& store;
  const Providers& providers;
  const Clock& clock;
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

// For requests that have `at`. Nothing is judged: these give what was stored.
absl::StatusOr<v1::GetVerdictResponse> GetVerdictAt(const HistoryReader& history_reader,
                                                    const v1::GetVerdictRequest& request,
                                                    const AccessScope& access = {});
absl::StatusOr<v1::ListPoolsResponse> ListPoolsAt(const HistoryReader& history_reader,
                                                  const v1::ListPoolsRequest& request,
                                                  const AccessScope& access = {});

// A place in this store's log, as a token. One from another store gives OUT_OF_RANGE.
std::string RevisionToken(const Store& store, Revision revision);
absl::StatusOr<Revision> ParseRevisionToken(const Store& store, const std::string& token);

// The next message of WatchPools, which may be empty. Moves `cursor` past what it has read.
// OUT_OF_RANGE if what follows it has been pruned.
absl::StatusOr<v1::WatchPoolsResponse> ReadPoolChanges(const Store& store, const PoolFilter& filter,
                                                       Revision& cursor);

}  // namespace rollcall
