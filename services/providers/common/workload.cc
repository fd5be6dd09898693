#include "services/providers/common/workload.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

namespace rollcall::workloads {

// A ReplicaSet's name is its Deployment's plus the pod template hash, so there is no need to watch
// ReplicaSets.
WorkloadRef WorkloadOf(const v1::Record& pod) {
  const v1::Record::Owner& owner = pod.owner();
  absl::string_view name = owner.name();
  if (owner.kind() == "ReplicaSet" &&
      absl::ConsumeSuffix(&name, absl::StrCat("-", LabelOf(pod, "pod-template-hash"))))
    return {kDeployment, std::string(name)};
  return {{owner.group(), owner.kind()}, owner.name()};
}

std::string NamespacedName(const v1::Record& record) {
  return absl::StrCat(record.namespace_(), "/", record.name());
}

}  // namespace rollcall::workloads
