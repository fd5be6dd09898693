#include "services/providers/gke/provider.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "services/providers/common/cloud_records.h"
#include "services/providers/gke/read.h"
#include "services/providers/gke/rules.h"
#include "services/providers/gke/schedule.h"

namespace rollcall::gke {
namespace {

std::vector<LinkKey> KeysOf(const Object& object) {
  std::vector<LinkKey> keys;
  const Kind kind = KindOf(object.record());
  if (kind == kCluster) {
    for (const std::string& endpoint : object.As<Cluster>().endpoints())
      keys.push_back(LinkKey::Endpoint(endpoint));
    // A zonal cluster's name has two forms.
    const std::string issuer = absl::StrCat(kGroup, "/v1/", object->uid());
    keys.push_back(LinkKey::TokenIssuer(issuer));
    keys.push_back(LinkKey::TokenIssuer(absl::StrReplaceAll(issuer, {{"/locations/", "/zones/"}})));
  } else if (kind == kNodePool) {
    for (const std::string& group : object.As<NodePool>().instance_groups())
      keys.push_back(
          {LinkKey::kInstanceGroup, absl::StrCat("gce://", absl::StripSuffix(group, "-grp"))});
  } else if (const std::string& id = object->alias();
             id.starts_with("gce://") && FindLabel(object.record(), kPoolLabel) != nullptr) {
    // An instance is named like its group, with a random suffix in place of "-grp".
    keys.push_back({LinkKey::kInstanceGroup, id.substr(0, id.rfind('-'))});
  }
  return keys;
}

class GkeProvider final : public Provider {
 public:
  absl::string_view Name() const override { return "gke"; }

  std::vector<KindInfo> Kinds() const override {
    return {CloudKind(kCloudName, kCluster, v1::Record::CATEGORY_CLUSTER),
            CloudKind(kCloudName, kNodePool, v1::Record::CATEGORY_POOL),
            CloudKind(kCloudName, kOperation, v1::Record::CATEGORY_SUPPORTING)};
  }

  std::vector<const Code*> Codes() const override {
    return {&codes::kUpgradeFailed, &codes::kPausedByGoogle, &codes::kWaitingForGke};
  }

  absl::StatusOr<CloudReply> ReadCloudReply(JsonParser& parser, const Json& value) const override {
    return ReadReply(parser, value, /*project=*/"");
  }

  std::vector<LinkKey> LinkKeys(const Object& object) const override { return KeysOf(object); }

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

  std::optional<v1::Support> SupportOf(const Object& cluster) const override {
    if (KindOf(cluster.record()) != kCluster || !cluster.As<Cluster>().has_support())
      return std::nullopt;
    const SupportPeriod& period = cluster.As<Cluster>().support();
    v1::Support support;
    support.set_origin(std::string(kCloudName));
    support.set_version(period.version());
    support.mutable_end_time()->set_seconds(period.standard_end());
    if (period.extended_end() != 0)
      support.mutable_extended_end_time()->set_seconds(period.extended_end());
    return support;
  }

  bool OwnsNode(View& view, const Object& node) const override { return IsPoolNode(view, node); }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<GkeProvider>(); }

}  // namespace rollcall::gke
