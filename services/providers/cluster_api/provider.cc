#include "services/providers/cluster_api/provider.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "services/providers/cluster_api/describe.h"
#include "services/providers/cluster_api/read.h"
#include "services/providers/cluster_api/rules/rules.h"
#include "services/providers/common/node_tables.h"

namespace rollcall::cluster_api {
namespace {

enum ConfirmOrder { kMachines = 1, kSets, kPools, kClusters };

KindInfo Info(Kind kind, v1::Record::Category category, ConfirmOrder confirm_order,
              std::vector<std::string> short_names) {
  return {.group = std::string(kind.group),
          .name = std::string(kind.name),
          .plural = absl::AsciiStrToLower(kind.name) + "s",
          .short_names = std::move(short_names),
          .versions = {"v1beta2", "v1beta1"},
          .category = category,
          .confirm_order = confirm_order,
          .has_settle_time = false,
          .reader_version = category == v1::Record::CATEGORY_MACHINE ? 0 : 1,
          .unread_by_older_collectors =
              "in-place updates, edits during a pause, and conditions of other providers"};
}

class ClusterApiProvider final : public Provider {
 public:
  absl::string_view Name() const override { return "cluster-api"; }

  std::vector<KindInfo> Kinds() const override {
    using Record = v1::Record;
    KindInfo cluster = Info(kCluster, Record::CATEGORY_CLUSTER, kClusters, {"cl"});
    cluster.cluster_provider = "cluster-api";
    return {cluster,
            Info(kMachineDeployment, Record::CATEGORY_POOL, kPools, {"md"}),
            Info(kMachineSet, Record::CATEGORY_POOL, kSets, {"ms"}),
            Info(kMachine, Record::CATEGORY_MACHINE, kMachines, {"ma"}),
            Info(kMachinePool, Record::CATEGORY_POOL, kPools, {"mp"}),
            Info(kKubeadmControlPlane, Record::CATEGORY_POOL, kPools, {"kcp"}),
            Info(kRke2ControlPlane, Record::CATEGORY_POOL, kPools, {"rcp"})};
  }

  std::vector<const Code*> Codes() const override {
    return {&codes::kWorkloadClusterUnreachable,
            &codes::kInfrastructureNotReady,
            &codes::kControlPlaneNotReady,
            &codes::kMachineSetPending,
            &codes::kPoolMissing,
            &codes::kTopologyPending,
            &codes::kUpgradeDeferred,
            &codes::kUpgradeHeld,
            &codes::kMachineInNoPool,
            &codes::kClusterNotSeen,
            &codes::kControlPlaneNotSeen,
            &codes::kVersionTextDiffers};
  }

  // A control plane kind can have any name. By convention it ends in ControlPlane, and its group is
  // Cluster API's infrastructure group or Rancher's, or begins with "controlplane.".
  std::optional<KindInfo> MatchKind(Kind kind) const override {
    const absl::string_view singular = absl::StripSuffix(kind.name, "s");
    const bool group_matches = kind.group.empty() || MatchesGroup(kind.group);
    if (!group_matches || !absl::EndsWithIgnoreCase(singular, "ControlPlane")) return std::nullopt;
    KindInfo info = Info({kind.group, singular}, v1::Record::CATEGORY_POOL, kPools, {});
    info.versions.clear();
    return info;
  }

  bool MatchesGroup(absl::string_view group) const override {
    return absl::StartsWith(group, "controlplane.") || group == "infrastructure.cluster.x-k8s.io" ||
           group == kRancherControlPlane.group;
  }

  std::vector<std::string> NodeAnnotations() const override {
    return {std::string(nodes::kClusterApiMachineAnnotation)};
  }

  void Read(const Json& object, v1::Record& record) const override { ReadObject(object, record); }

  // A control plane's spec embeds bootstrap data, and a topology's variables may contain secrets.
  bool IsSafeToRecord(Kind kind, const Json::Path& path) const override {
    if (path.size() > 2 && path[0] == "status" && path[1] == "appliedSpec")
      return path[2] == "kubernetesVersion";
    if (path.size() < 2 || path[0] != "spec") return true;
    if (kind == kCluster) return path.back() != "variables";
    if (kind.group == kGroup) return true;
    static constexpr absl::string_view kSafeFields[] = {
        "replicas",      "version",      "machineTemplate", "infrastructureRef", "rollout",
        "rolloutBefore", "rolloutAfter", "rolloutStrategy", "kubernetesVersion"};
    return absl::c_linear_search(kSafeFields, path[1]);
  }

  std::string Describe(const Object& object) const override { return DescribeObject(object); }

  Findings Judge(View& view, const Object& object) const override {
    const Kind kind = KindOf(object.record());
    if (kind == kCluster) return JudgeCluster(view, object);
    if (kind == kMachine) return JudgeMachine(view, object);
    return JudgePool(view, object);
  }

  Findings FindOrphans(View& view, const v1::Record& deleted) const override {
    return FindOrphanedMachines(view, deleted);
  }

  // Some platforms' provider IDs are unique only within a cluster, so the Node's name must agree.
  const Object* FindOwnerOfNode(const Source& manager, const Object& node) const override {
    if (node->alias().empty()) return nullptr;
    for (const Object* machine : manager.Lookup(keys::BySecondaryKey(kMachine, node->alias()))) {
      const std::string& name = machine->As<Machine>().node();
      if (name.empty() || name == node->name()) return machine;
    }
    for (const Object* pool : manager.Lookup(keys::OfKind(kMachinePool))) {
      if (absl::c_linear_search(pool->As<Pool>().provider_ids(), node->alias())) return pool;
    }
    return nullptr;
  }

  bool OwnsNode(View& view, const Object& node) const override {
    if (node->alias().empty()) return false;
    return !view.PeekAt(keys::BySecondaryKey(kMachine, node->alias())).empty() ||
           absl::c_any_of(view.PeekAt(keys::OfKind(kMachinePool)), [&node](const Object* pool) {
             return absl::c_linear_search(pool->As<Pool>().provider_ids(), node->alias());
           });
  }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<ClusterApiProvider>(); }

}  // namespace rollcall::cluster_api
