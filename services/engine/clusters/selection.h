#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "services/engine/verdicts/query.h"
#include "services/fleet/fleet.h"

namespace rollcall {

// The fleet clusters that a target matches, and the evidence that there are no others.
struct ClusterSelection {
  std::vector<std::pair<const Source*, const Object*>> matches;
  // By source, why it may have a match that is not known.
  std::map<std::string, Findings> problems;
  std::map<std::string, std::set<Scope>> scopes_to_confirm;
  // For GOAL_DELETED, the last records of the managed clusters that would have matched.
  std::vector<std::pair<const Source*, const v1::Record*>> deleted;

  bool has_source = false;         // A source matches the target's pattern.
  std::vector<std::string> names;  // Of the clusters that the caller may read.
  size_t examined = 0;             // How many clusters were tested.
};

// Unlike with other kinds, a source that a glob matches need not have a match.
ClusterSelection SelectFleetClusters(const Fleet& fleet, const Providers& providers,
                                     const Query::Part& part, const AccessScope& access,
                                     absl::Time now);

}  // namespace rollcall
