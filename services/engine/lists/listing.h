#pragma once

#include <string>

#include "rollcall/v1/fleet.pb.h"
#include "services/common/selector.h"
#include "services/engine/ingest/ingest.h"
#include "services/engine/verdicts/pools.h"

namespace rollcall {

// A PoolFilter, checked and parsed.
class PoolFilter {
 public:
  static absl::StatusOr<PoolFilter> Parse(const v1::PoolFilter& filter, const AccessScope& access);

  // `verdict` is null for a pool that has been deleted, whose role is not tested.
  bool Matches(const std::string& source, const v1::Record& record,
               const v1::Verdict* verdict) const;

 private:
  v1::PoolFilter filter_;
  Selector selector_;
  AccessScope access_;
};

// How many items a page may have.
absl::StatusOr<int> PageSize(int requested);

// A page token is text that only `purpose` accepts.
std::string EncodeToken(absl::string_view purpose, absl::string_view text);
absl::StatusOr<std::string> DecodeToken(absl::string_view purpose, absl::string_view token);

// The stored verdict, which has been found to hold up to the source's last evidence.
v1::Verdict CachedVerdict(const Source& source, const Object& pool);

absl::StatusOr<v1::ListPoolsResponse> ListPools(const Pools& pools,
                                                const v1::ListPoolsRequest& request,
                                                const AccessScope& access, absl::Time now);

absl::StatusOr<v1::ListLagResponse> ListLag(const Pools& pools, const v1::ListLagRequest& request,
                                            const AccessScope& access, absl::Time now);

absl::StatusOr<v1::ListSourcesResponse> ListSources(const Fleet& fleet, const Ingest& ingest,
                                                    const Providers& providers,
                                                    const v1::ListSourcesRequest& request,
                                                    const AccessScope& access, absl::Time now);

}  // namespace rollcall
