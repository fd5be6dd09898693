#include "services/providers/karpenter/provider.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "services/providers/karpenter/read.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

using Record = v1::Record;

// A pod leaves the pending ones only after its claim has come, so pods are read first.
enum ConfirmOrder { kWorkloads, kClaims, kPools, kClasses };

// A field selector can only leave reasons out, so these are the most frequent of the useless ones.
constexpr const char* kEventSelector =
    "source=karpenter,reason!=Unconsolidatable,reason!=Ready,reason!=Launched,reason!=Registered,"
    "reason!=Initialized,reason!=Finalized,reason!=Evicted,reason!=DisruptionTerminating";

KindInfo Info(Kind kind, Record::Category category, ConfirmOrder confirm_order) {
  const bool own = kind.group == kGroup;
  return {
      .group = std::string(kind.group),
      .name = std::string(kind.name),
      .plural = absl::AsciiStrToLower(kind.name) + "s",
      .versions = own ? std::vector<std::string>{"v1", "v1beta1"} : std::vector<std::string>{"v1"},
      .category = category,
      .namespaced = !own,
      .is_target = own,
      .confirm_order = confirm_order};
}

class KarpenterProvider final : public Provider {
 public:
  std::vector<KindInfo> Kinds() const override {
    KindInfo deployment = Info(kDeployment, Record::CATEGORY_SUPPORTING, kPools);
    deployment.is_target = true;
    deployment.short_names = {"deploy"};
    KindInfo pod = Info(kPod, Record::CATEGORY_SUPPORTING, kWorkloads);
    pod.field_selector = "status.phase=Pending";
    KindInfo event = Info(kEvent, Record::CATEGORY_SUPPORTING, kWorkloads);
    event.field_selector = kEventSelector;
    pod.everywhere_with = event.everywhere_with = event.only_with = std::string(kGroup);
    return {Info(kNodePool, Record::CATEGORY_POOL, kPools),
            Info(kNodeClaim, Record::CATEGORY_MACHINE, kClaims), deployment, pod, event};
  }

  std::vector<const Code*> Codes() const override {
    return {&codes::kNodePoolNotReady, &codes::kClaimsRetrying,    &codes::kRegistrationUnhealthy,
            &codes::kNoCapacity,       &codes::kPodsPending,       &codes::kLimitReached,
            &codes::kBudgetExhausted,  &codes::kDisruptionBlocked, &codes::kPodsNotStarting,
            &codes::kReplicasNotReady, &codes::kDeadlineExceeded};
  }

  // Each cloud has a NodeClass of its own.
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
    return kind == kEvent ? ReadEvent(object, record) : ReadNodeClass(object, record);
  }

  // Containers have environments and arguments, and a NodeClass has user data.
  bool IsSafeToRecord(Kind kind, const Json::Path& path) const override {
    if (path.size() < 2 || path[0] != "spec" || kind.group == kGroup) return true;
    static constexpr absl::string_view kRead[] = {"replicas", "paused", "nodeName", "nodeSelector",
                                                  "affinity"};
    return absl::c_linear_search(kRead, path[1]);
  }

  std::string Describe(const Object& object) const override {
    const Kind kind = KindOf(object.record());
    const char* leaving = object->deleting_since() != 0 ? "; being deleted" : "";
    if (kind == kNodeClaim) {
      return absl::StrCat(MachineStatusOf(object).condition,
                          object.As<NodeClaim>().has_drifted() ? ", drifted" : "");
    }
    if (kind == kNodePool) {
      const auto& pool = object.As<NodePool>();
      return absl::StrCat("generation ", object->generation(),
                          pool.has_replicas() ? absl::StrCat("; wants ", pool.replicas()) : "",
                          pool.has_ready() && !pool.ready().holds() ? "; not ready" : "",
                          pool.registration().fails() ? "; registration is failing" : "", leaving);
    }
    if (kind == kDeployment) {
      const auto& state = object.As<Deployment>();
      return absl::StrCat("wants ", state.desired(), "; reports ", state.updated(), " up to date, ",
                          state.available(), " available", leaving);
    }
    if (kind == kPod) return object.As<Pod>().node().empty() ? "unscheduled" : "starting";
    if (kind == kEvent) return object.As<Event>().message();
    return absl::StrCat("generation ", object->generation(), leaving);
  }

  Findings Judge(View& view, const Object& object) const override {
    const Kind kind = KindOf(object.record());
    if (kind == kNodePool) return JudgeNodePool(view, object);
    return kind == kNodeClaim ? JudgeLoneClaim(view, object) : JudgeDeployment(view, object);
  }

  Findings FindOrphans(View& view, const v1::Record& departed) const override {
    Findings findings;
    if (KindOf(departed) != kNodePool || departed.name().empty()) return findings;
    for (const Object* claim : view.WithOwnerNamed(kNodeClaim, "", departed.name()))
      InspectClaim(view, *claim, "", findings);
    return findings;
  }

  bool OwnsNode(View& view, const Object& node) const override {
    const absl::string_view pool = LabelOf(node.record(), kPoolLabel);
    return !pool.empty() && view.Peek(kNodePool, "", pool) != nullptr;
  }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<KarpenterProvider>(); }

}  // namespace rollcall::karpenter
