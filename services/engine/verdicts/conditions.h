#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "rollcall/stored_types.h"
#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall {

// By the source of the workloads.
using WorkloadBaselineMap = std::map<std::string, v1::WorkloadBaseline>;

// The workloads that are unavailable now. Returns nullopt if they cannot be read yet.
std::optional<v1::WorkloadBaseline> PresentBaseline(View& cluster);

// A caller's own conditions on the Nodes of a target, and on what runs there.
struct Conditions {
  std::vector<std::string> no_taints;
  std::vector<std::pair<std::string, std::optional<std::string>>> labels;
  std::vector<std::pair<std::string, std::string>> node_conditions;  // Type and status.
  std::vector<std::pair<std::string, std::string>> daemon_sets;      // Namespace and name.
  bool workloads = false;
  // Used where the start of the rollout was not observed. See Query::RememberWorkloads().
  WorkloadBaselineMap workloads_at_start;

  static absl::StatusOr<Conditions> Parse(const v1::Requirements& requirements);

  bool empty() const {
    return no_taints.empty() && labels.empty() && node_conditions.empty() && daemon_sets.empty() &&
           !workloads;
  }

  // Adds a blocker for each condition that is not met, or cannot be checked. Returns the present
  // state of the workloads that it read.
  WorkloadBaselineMap Check(View& view, const Object& object, const PoolState& pool_state,
                            Findings& findings) const;
};

}  // namespace rollcall
