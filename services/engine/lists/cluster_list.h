#pragma once

#include <map>
#include <string>

#include "rollcall/stored_types.h"
#include "rollcall/v1/clusters.pb.h"
#include "services/common/selector.h"
#include "services/engine/clusters/support_dates.h"
#include "services/fleet/access_scope.h"
#include "services/fleet/source.h"
#include "services/providers/common/findings.h"

namespace rollcall {

// How far a fleet cluster is on its way to `version`, which may be empty, according to its stored
// verdict. `entry` is empty if it has none yet.
v1::FleetCluster DescribeFleetCluster(const std::string& source, const v1::Record& record,
                                      const PoolEntry& entry, const std::string& version,
                                      const SupportDates& support_dates, const AccessScope& access);

// Builds one page of ListFleetClusters, for the present or for a time in the past.
class ClusterList {
 public:
  // The arguments must outlive the list.
  static absl::StatusOr<ClusterList> Start(const v1::ListFleetClustersRequest& request,
                                           const AccessScope& access,
                                           const SupportDates& support_dates);

  bool Matches(const std::string& source, const v1::Record& record) const;
  // Whether the page or its totals need the cluster at this position. See PositionOf().
  bool Needs(const std::string& position) const {
    return after_.empty() || (position > after_ && response_.next_page_token().empty());
  }
  // Call it for each match that is needed, in the order of their positions. Returns the cluster if
  // it is on the page.
  v1::FleetCluster* Add(const std::string& source, const v1::Record& record,
                        const PoolEntry& entry);
  // Notes why a source may have clusters that are not in the list. Call it after the last Add().
  void AddProblems(const Source& source, const Findings& problems);
  v1::ListFleetClustersResponse Finish(absl::Time time);

 private:
  ClusterList(const v1::ListFleetClustersRequest& request, const AccessScope& access,
              const SupportDates& support_dates)
      : request_(request), access_(access), support_dates_(support_dates) {}

  void AddToGroup(const v1::FleetCluster& cluster);

  const v1::ListFleetClustersRequest& request_;
  const AccessScope& access_;
  const SupportDates& support_dates_;
  Selector selector_;
  int page_size_ = 0;
  std::string after_;  // The position of the last cluster of the previous page.
  std::string last_;
  std::map<std::string, v1::ClusterGroup> groups_;
  v1::ListFleetClustersResponse response_;
};

}  // namespace rollcall
