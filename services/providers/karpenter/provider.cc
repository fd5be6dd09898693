#include "services/providers/karpenter/provider.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "services/providers/karpenter/read.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

using Record = v1::Record;

// A pod stops being pending only after its NodeClaim exists, so a confirmation reads pods first.
enum ConfirmOrder { kWorkloads, kClaims, kPools, kClasses };

// A field selector cannot list what to include, and Karpenter's source name varies (EKS Auto Mode
// has its own). So this excludes the most frequent irrelevant sources and reasons.
constexpr const char* kEventSelector =
    "source!=kubelet,source!=default-scheduler,source!=replicaset-controller,"
    "source!=deployment-controller,source!=statefulset-controller,source!=daemonset-controller,"
    "source!=job-controller,source!=cronjob-controller,source!=horizontal-pod-autoscaler,"
    "source!=node-controller,"
    "reason!=Unconsolidatable,reason!=Ready,reason!=Launched,reason!=Registered,"
    "reason!=Initialized,reason!=Finalized,reason!=Evicted,reason!=DisruptionTerminating";

KindInfo Info(Kind kind, Record::Category category, ConfirmOrder confirm_order) {
  const bool is_karpenter_kind = kind.group == kGroup;
  return {.group = std::string(kind.group),
          .name = std::string(kind.name),
          .plural = absl::AsciiStrToLower(kind.name) + "s",
          .versions = is_karpenter_kind ? std::vector<std::string>{"v1", "v1beta1"}
                                        : std::vector<std::string>{"v1"},
          .category = category,
          .namespaced = !is_karpenter_kind,
          .is_target = is_karpenter_kind,
          .confirm_order = confirm_order};
}

class KarpenterProvider final : public Provider {
 public:
  absl::string_view Name() const override { return "karpenter"; }

  std::vector<KindInfo> Kinds() const override {
    KindInfo deployment = Info(kDeployment, Record::CATEGORY_SUPPORTING, kPools);
    deployment.is_target = true;
    deployment.short_names = {"deploy"};
    KindInfo pod = Info(kPod, Record::CATEGORY_SUPPORTING, kWorkloads);
    pod.field_selector = "status.phase=Pending";
    KindInfo event = EventKind();
    event.field_selector = kEventSelector;
    pod.all_namespaces_group = event.all_namespaces_group = event.required_group =
        std::string(kGroup);
    KindInfo pool = Info(kNodePool, Record::CATEGORY_POOL, kPools);
    pool.extends_cloud_clusters = true;
    pool.reader_version = 1;
    pool.unread_by_older_collectors = "drift on AKS, and waiting pods on EKS Auto Mode";
    return {pool, Info(kNodeClaim, Record::CATEGORY_MACHINE, kClaims), deployment, pod, event};
  }

  std::vector<const Code*> Codes() const override {
    return {&codes::kNodePoolNotReady, &codes::kClaimsRetrying,    &codes::kRegistrationUnhealthy,
            &codes::kNoCapacity,       &codes::kPodsPending,       &codes::kLimitReached,
            &codes::kBudgetExhausted,  &codes::kDisruptionBlocked, &codes::kPodsNotStarting,
            &codes::kDeadlineExceeded};
  }

  // Each cloud defines its own NodeClass kind.
  std::optional<KindInfo> MatchKind(Kind kind) const override {
    if (!MatchesGroup(kind.group) || !absl::EndsWith(kind.name, "NodeClass")) return std::nullopt;
    KindInfo info = Info(kind, Record::CATEGORY_SUPPORTING, kClasses);
    info.plural = absl::AsciiStrToLower(kind.name) + "es";
    info.versions.clear();
    info.namespaced = false;
    return info;
  }

  bool MatchesGroup(absl::string_view group) const override {
    return absl::StartsWith(group, "karpenter.") || group == "eks.amazonaws.com";
  }

  bool ShouldKeep(Kind kind, const Json& object) const override {
    if (kind == kPod) return IsPending(object);
    return kind != kEvent || IsUsefulEvent(object);
  }

  std::vector<std::string> NodeAnnotations() const override { return {std::string(kDoNotDisrupt)}; }

  void Read(const Json& object, v1::Record& record) const override {
    const Kind kind = KindOf(record);
    if (kind == kNodePool) return ReadNodePool(object, record);
    if (kind == kNodeClaim) return ReadNodeClaim(object, record);
    if (kind == kDeployment) return ReadDeployment(object, record);
    if (kind == kPod) return ReadPod(object, record);
    return kind == kEvent ? ReadKarpenterEvent(object, record) : ReadNodeClass(object, record);
  }

  // Container environments and arguments, and a NodeClass's user data, can contain secrets.
  bool IsSafeToRecord(Kind kind, const Json::Path& path) const override {
    if (path.size() < 2 || path[0] != "spec" || kind.group == kGroup) return true;
    static constexpr absl::string_view kSafeFields[] = {"replicas", "paused", "nodeName",
                                                        "nodeSelector", "affinity"};
    return absl::c_linear_search(kSafeFields, path[1]);
  }

  std::string Describe(const Object& object) const override {
    const Kind kind = KindOf(object.record());
    const char* deleting = object->deleting_since() != 0 ? "; being deleted" : "";
    if (kind == kNodeClaim) {
      return absl::StrCat(MachineStatusOf(object).condition,
                          object.As<NodeClaim>().has_drifted() ? ", drifted" : "");
    }
    if (kind == kNodePool) {
      const auto& pool = object.As<NodePool>();
      return absl::StrCat("generation ", object->generation(),
                          pool.has_replicas() ? absl::StrCat("; wants ", pool.replicas()) : "",
                          pool.has_ready() && !pool.ready().holds() ? "; not ready" : "",
                          pool.registration().fails() ? "; registration is failing" : "", deleting);
    }
    if (kind == kDeployment) {
      const auto& payload = object.As<Deployment>();
      return absl::StrCat("wants ", payload.desired(), "; reports ", payload.updated(),
                          " up to date, ", payload.available(), " available", deleting);
    }
    if (kind == kPod) return object.As<Pod>().node().empty() ? "unscheduled" : "starting";
    if (kind == kEvent) return object.As<Event>().message();
    return absl::StrCat("generation ", object->generation(), deleting);
  }

  Findings Judge(View& view, const Object& object) const override {
    const Kind kind = KindOf(object.record());
    if (kind == kNodePool) return JudgeNodePool(view, object);
    return kind == kNodeClaim ? JudgeNodeClaim(view, object) : JudgeDeployment(view, object);
  }

  Findings FindOrphans(View& view, const v1::Record& deleted_pool) const override {
    Findings findings;
    if (KindOf(deleted_pool) != kNodePool || deleted_pool.name().empty()) return findings;
    for (const Object* claim : view.WithOwnerNamed(kNodeClaim, "", deleted_pool.name()))
      InspectClaim(view, *claim, "", findings);
    return findings;
  }

  std::optional<workloads::Replicas> ReplicasOf(const Object& object) const override {
    const auto& deployment = object.As<Deployment>();
    return workloads::Replicas{deployment.desired(), deployment.available()};
  }

  void ExplainPendingPods(View& view, const Object& workload, Findings& findings) const override {
    karpenter::ExplainPendingPods(view, workload, findings);
  }

  bool OwnsNode(View& view, const Object& node) const override {
    const absl::string_view pool = LabelOf(node.record(), kPoolLabel);
    return !pool.empty() && view.Peek(kNodePool, "", pool) != nullptr;
  }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<KarpenterProvider>(); }

}  // namespace rollcall::karpenter
