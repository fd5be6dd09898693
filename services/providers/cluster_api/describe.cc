#include "services/providers/cluster_api/describe.h"

#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "services/providers/cluster_api/rules/rules.h"

namespace rollcall::cluster_api {
namespace {

std::string DescribeMachine(const Object& object) {
  const std::string& version = object.As<Machine>().version();
  return absl::StrCat(MachineStatusOf(object).condition, version.empty() ? "" : ", ", version);
}

std::string DescribePool(const Object& object) {
  const auto& pool = object.As<Pool>();
  const Template& machine_template = pool.template_();
  std::string text = "wants";
  if (pool.has_desired()) absl::StrAppend(&text, " ", pool.desired());
  if (!machine_template.version().empty())
    absl::StrAppend(&text, " on ", machine_template.version());
  if (const size_t slash = machine_template.infrastructure().rfind('/');
      slash != std::string::npos) {
    absl::StrAppend(&text, " from ", machine_template.infrastructure().substr(slash + 1));
  }
  std::vector<std::string> parts;
  if (text != "wants") parts.push_back(text);
  if (pool.has_replicas()) {
    parts.push_back(
        absl::StrCat("reports ", pool.replicas(), ", ", CountersOf(pool).ready(), " ready"));
  } else if (pool.initialized()) {
    parts.emplace_back("initialized");
  }
  if (pool.paused() || pool.rollout_paused()) parts.emplace_back("paused");
  if (pool.has_failure()) parts.emplace_back("failed");
  if (object->deleting_since() != 0) parts.emplace_back("being deleted");
  return absl::StrJoin(parts, "; ");
}

std::string DescribeCluster(const Object& object) {
  const auto& cluster = object.As<Cluster>();
  std::string text = cluster.provisioned() ? "provisioned" : "provisioning";
  if (cluster.has_topology()) absl::StrAppend(&text, "; wants ", cluster.topology().version());
  if (cluster.paused() || cluster.all_paused()) text += "; paused";
  if (cluster.has_failure()) text += "; failed";
  if (object->deleting_since() != 0) text += "; being deleted";
  return text;
}

}  // namespace

std::string DescribeObject(const Object& object) {
  const Kind kind = KindOf(object.record());
  if (kind == kMachine) return DescribeMachine(object);
  return kind == kCluster ? DescribeCluster(object) : DescribePool(object);
}

}  // namespace rollcall::cluster_api
