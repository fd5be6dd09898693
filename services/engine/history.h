#pragma once

#include <string>

#include "rollcall/store.h"
#include "services/engine/listing.h"

namespace rollcall {

// Questions that the store answers alone. Any thread may ask them, and ingest goes on meanwhile.

absl::StatusOr<v1::ListHistoryResponse> ListHistory(const Store& store, const Providers& providers,
                                                    const v1::ListHistoryRequest& request,
                                                    const Clearance& clearance = {});

// A place in this store's log, as a token. One from another store gives OUT_OF_RANGE.
std::string RevisionToken(const Store& store, Revision revision);
absl::StatusOr<Revision> ParseRevisionToken(const Store& store, const std::string& token);

// The next message of WatchPools, which may be empty. Moves `cursor` past what it has read.
// OUT_OF_RANGE if what follows it has been pruned.
absl::StatusOr<v1::WatchPoolsResponse> ReadPoolChanges(const Store& store, const PoolFilter& filter,
                                                       Revision& cursor);

}  // namespace rollcall
