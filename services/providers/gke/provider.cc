#include "services/providers/gke/provider.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "services/providers/gke/read.h"
#include "services/providers/gke/rules.h"
#include "services/providers/gke/schedule.h"

namespace rollcall::gke {
namespace {

KindInfo Info(Kind kind, v1::Record::Category category) {
  return {.group = std::string(kind.group),
          .name = std::string(kind.name),
          .plural = absl::AsciiStrToLower(kind.name) + "s",
          .category = category,
          .namespaced = false,
          .is_target = kind != kOperation,
          .cloud = std::string(kCloudName)};
}

class GkeProvider final : public Provider {
 public:
  std::vector<KindInfo> Kinds() const override {
    return {Info(kCluster, v1::Record::CATEGORY_CLUSTER),
            Info(kNodePool, v1::Record::CATEGORY_POOL),
            Info(kOperation, v1::Record::CATEGORY_SUPPORTING)};
  }

  std::vector<const Code*> Codes() const override {
    return {&codes::kUpgrading,
            &codes::kBeingChanged,
            &codes::kUpgradeFailed,
            &codes::kNeedsRepair,
            &codes::kProviderWarning,
            &codes::kAutoUpgradeOff,
            &codes::kMaintenanceExclusion,
            &codes::kOutsideWindow,
            &codes::kPausedByGoogle,
            &codes::kWaitingForGke};
  }

  absl::StatusOr<CloudReply> ReadCloudReply(JsonParser& parser, const Json& value) const override {
    return ReadReply(parser, value, /*project=*/"");
  }

  std::string CloudReplyCommand() const override { return "gcloud container clusters describe"; }

  std::vector<std::string> NodePoolLabels() const override { return {std::string(kPoolLabel)}; }

  std::string Describe(const Object& object) const override {
    if (KindOf(object.record()) == kCluster) {
      const auto& cluster = object.As<Cluster>();
      return absl::StrCat(cluster.status(), ", control plane ", cluster.master_version());
    }
    if (KindOf(object.record()) == kNodePool) {
      const auto& pool = object.As<NodePool>();
      return absl::StrCat(pool.status(), ", ", pool.version(),
                          pool.blue_green_phase().empty() ? "" : ", ", pool.blue_green_phase());
    }
    const auto& operation = object.As<Operation>();
    std::string text = absl::StrCat(operation.type(), " ", operation.status());
    if (operation.nodes_total() > 0)
      absl::StrAppend(&text, ", ", operation.nodes_complete(), "/", operation.nodes_total(),
                      " nodes");
    return operation.has_error() ? absl::StrCat(text, ", failed: ", operation.error()) : text;
  }

  Findings Judge(View& view, const Object& object) const override {
    return KindOf(object.record()) == kCluster ? JudgeCluster(view, object)
                                               : JudgeNodePool(view, object);
  }

  v1::Maintenance MaintenanceOf(const Object& cluster, absl::Time from,
                                absl::Time to) const override {
    if (KindOf(cluster.record()) != kCluster) return {};
    return Schedule(cluster.As<Cluster>().policy(), /*minor_upgrade=*/true).Between(from, to);
  }

  bool OwnsNode(View& view, const Object& node) const override { return IsPoolNode(view, node); }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<GkeProvider>(); }

}  // namespace rollcall::gke
