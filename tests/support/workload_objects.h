#pragma once

// Adds workloads, their pods and their budgets to a snapshot, in namespace `ns`.

#include <string>

#include "tests/support/snapshot.h"

namespace rollcall::testing {

// `kind` is Deployment, StatefulSet or DaemonSet. All its pods are up to date, and have the label
// app=NAME.
json& AddWorkload(Snapshot& objects, const std::string& kind, const std::string& name, int desired,
                  const std::string& ns = "shop");
void SetAvailable(json& workload, int available);

// A ready pod. `name` is APP-SUFFIX, and the pod belongs to the StatefulSet or DaemonSet APP if the
// snapshot has one.
json& AddRunningPod(Snapshot& objects, const std::string& name, const std::string& node,
                    const std::string& ns = "shop");

struct BudgetCounts {
  int min_available = 0;
  int healthy = 0;
  int expected = 0;
};

// A PodDisruptionBudget for the pods of `app`, with the status that its controller would write.
json& AddBudget(Snapshot& objects, const std::string& name, const std::string& app,
                BudgetCounts counts, const std::string& ns = "shop");

}  // namespace rollcall::testing
