#pragma once

#include <string>

#include "rollcall/v1/fleet.pb.h"
#include "services/engine/ingest/ingest.h"
#include "services/engine/lists/cluster_list.h"
#include "services/engine/lists/paging.h"
#include "services/engine/lists/pool_filter.h"
#include "services/engine/verdicts/pools.h"

namespace rollcall {

// Whether a list with this filter has the pool, which must have a stored verdict. A node group is
// left out if the list has its cloud pool. `cluster` is as for PoolFilter::Matches().
bool IsListed(const PoolFilter& filter, const Source& source, const Object& pool,
              const v1::Record* cluster = nullptr);

// The pool's stored verdict, with its evidence time set to when the source was last current.
v1::Verdict CachedVerdict(const Source& source, const Object& pool);

absl::StatusOr<v1::ListPoolsResponse> ListPools(const Pools& pools,
                                                const v1::ListPoolsRequest& request,
                                                const AccessScope& access, absl::Time now);

absl::StatusOr<v1::ListLagResponse> ListLag(const Pools& pools, const v1::ListLagRequest& request,
                                            const AccessScope& access, absl::Time now);

absl::StatusOr<v1::ListFleetClustersResponse> ListFleetClusters(
    const Fleet& fleet, const Pools& pools, const Providers& providers,
    const SupportDates& support_dates, const v1::ListFleetClustersRequest& request,
    const AccessScope& access, absl::Time now);

absl::StatusOr<v1::ListSourcesResponse> ListSources(const Fleet& fleet, const Pools& pools,
                                                    const Ingest& ingest,
                                                    const Providers& providers,
                                                    const v1::ListSourcesRequest& request,
                                                    const AccessScope& access, absl::Time now);

}  // namespace rollcall
