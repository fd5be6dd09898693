#include "services/providers/openshift/describe.h"

#include <absl/strings/str_cat.h>

#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {

std::string DescribeObject(const Object& object) {
  const Kind kind = KindOf(object.record());
  if (kind == kMachine) return MachineStatusOf(object).condition;
  const char* deleting = object->deleting_since() != 0 ? "; being deleted" : "";
  if (kind == kMachineSet || kind == kControlPlane) {
    const auto& set = object.As<Set>();
    return absl::StrCat("wants ", set.desired(), set.shape().size().empty() ? "" : " of ",
                        set.shape().size(), "; reports ", set.replicas(), ", ", set.ready(),
                        " ready", deleting);
  }
  if (kind == kConfigPool) {
    const auto& pool = object.As<ConfigPool>();
    return absl::StrCat("wants ", pool.target(), "; reports ", pool.machines(), ", ",
                        pool.updated(), " updated", pool.paused() ? "; paused" : "", deleting);
  }
  if (kind == kClusterVersion) {
    const auto& cluster = object.As<ClusterVersion>();
    return absl::StrCat(cluster.finished() ? "on " : "working towards ", cluster.version());
  }
  if (kind == kConfigNode) {
    const std::string& error = object.As<MachineConfigNode>().drain_error();
    return error.empty() ? "no drain error" : error;
  }
  const bool is_config = kind == kKubeletConfig || kind == kRuntimeConfig;
  return absl::StrCat("generation ", object->generation(),
                      is_config && object.As<Config>().has_failure() ? "; failed" : "", deleting);
}

}  // namespace rollcall::openshift
