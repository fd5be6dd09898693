#include "services/providers/workloads/provider.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "services/providers/workloads/read.h"
#include "services/providers/workloads/rules.h"

namespace rollcall::workloads {
namespace {

KindInfo Info(Kind kind) {
  return {.group = std::string(kind.group),
          .name = std::string(kind.name),
          .plural = absl::AsciiStrToLower(kind.name) + "s",
          .versions = {"v1"}};
}

// For a kind that any provider's verdict may read.
KindInfo SharedInfo(Kind kind) {
  KindInfo info = Info(kind);
  info.is_target = false;
  info.shared = true;
  return info;
}

class WorkloadsProvider final : public Provider {
 public:
  std::vector<KindInfo> Kinds() const override {
    KindInfo stateful_set = Info(kStatefulSet);
    stateful_set.short_names = {"sts"};
    KindInfo daemon_set = Info(kDaemonSet);
    daemon_set.short_names = {"ds"};
    KindInfo budget = SharedInfo(kBudget);
    budget.versions = {"v1", "v1beta1"};
    budget.all_namespaces_group = budget.group;
    KindInfo attachment = SharedInfo(kAttachment);
    attachment.namespaced = false;
    KindInfo bound_pod = SharedInfo(kBoundPod);
    KindInfo daemon_pod = SharedInfo(kDaemonPod);
    bound_pod.derived_from = daemon_pod.derived_from = "pods";
    return {stateful_set, daemon_set, budget, attachment, bound_pod, daemon_pod};
  }

  // A detach begins with the deletion of the attachment.
  bool ShouldKeep(Kind kind, const Json& object) const override {
    return kind != kAttachment || object["metadata"]["deletionTimestamp"].exists() ||
           object["status"]["detachError"].exists();
  }

  void Read(const Json& object, v1::Record& record) const override {
    const Kind kind = KindOf(record);
    if (kind == kStatefulSet) ReadStatefulSet(object, record);
    if (kind == kDaemonSet) ReadDaemonSet(object, record);
    if (kind == kBudget) ReadBudget(object, record);
    if (kind == kAttachment) ReadAttachment(object, record);
  }

  std::vector<v1::Record> Derive(const Json& object, const v1::Record& metadata) const override {
    return KindOf(metadata) == kPod ? ReadPod(object, metadata) : std::vector<v1::Record>();
  }

  // A pod template can contain secrets, and so can an inline volume.
  bool IsSafeToRecord(Kind kind, const Json::Path& path) const override {
    const auto is_one_of = [](absl::string_view field,
                              std::initializer_list<absl::string_view> safe) {
      return absl::c_linear_search(safe, field);
    };
    if (kind == kAttachment)
      return !is_one_of(path.back(), {"inlineVolumeSpec", "attachmentMetadata"});
    if (kind == kBudget || path.size() < 2 || path[0] != "spec") return true;
    if (path[1] != "template")
      return is_one_of(path[1], {"replicas", "selector", "updateStrategy"});
    return path.size() == 2 ||
           (path[2] == "spec" &&
            (path.size() == 3 || is_one_of(path[3], {"nodeName", "nodeSelector", "affinity",
                                                     "tolerations", "hostNetwork"})));
  }

  std::string Describe(const Object& object) const override {
    const Kind kind = KindOf(object.record());
    if (kind == kBudget) return absl::StrCat("allows ", object.As<Budget>().disruptions_allowed());
    if (kind == kAttachment) return "detaching from " + object->alias();
    if (kind == kBoundPod || kind == kDaemonPod)
      return (object.As<Pod>().ready() ? "ready, on " : "not ready, on ") + object.As<Pod>().node();
    const Rollout& rollout = RolloutOf(object);
    return absl::StrCat("wants ", rollout.desired(), "; reports ", rollout.updated(),
                        " up to date, ", rollout.available(), " available");
  }

  Findings Judge(View& view, const Object& object) const override {
    return JudgeWorkload(view, object);
  }

  std::optional<Replicas> ReplicasOf(const Object& object) const override {
    return Replicas{RolloutOf(object).desired(), RolloutOf(object).available()};
  }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<WorkloadsProvider>(); }

}  // namespace rollcall::workloads
