#include "services/providers/eks/provider.h"

#include <absl/strings/str_cat.h>

#include "services/providers/common/cloud_records.h"
#include "services/providers/common/node_tables.h"
#include "services/providers/eks/codes.h"
#include "services/providers/eks/read.h"
#include "services/providers/eks/rules.h"

namespace rollcall::eks {
namespace {

// Both parts are needed to identify a cluster. Without either, the key is empty and is ignored.
LinkKey LabelKey(absl::string_view first, absl::string_view second) {
  return {LinkKey::kNodeLabel,
          first.empty() || second.empty() ? "" : absl::StrCat("eks ", first, " ", second)};
}

class EksProvider final : public Provider {
 public:
  absl::string_view Name() const override { return "eks"; }

  std::vector<KindInfo> Kinds() const override {
    return {CloudKind(kCloudName, kCluster, v1::Record::CATEGORY_CLUSTER),
            CloudKind(kCloudName, kNodeGroup, v1::Record::CATEGORY_POOL),
            CloudKind(kCloudName, kUpdate, v1::Record::CATEGORY_SUPPORTING),
            CloudKind(kCloudName, kNameList, v1::Record::CATEGORY_SUPPORTING)};
  }

  std::vector<const Code*> Codes() const override { return {&codes::kUpdateFailed}; }

  absl::StatusOr<CloudReply> ReadCloudReply(JsonParser& parser, const Json& value) const override {
    return ReadReply(parser, value);
  }

  std::string CloudReplyCommand() const override { return "aws eks describe-nodegroup"; }

  std::vector<LinkKey> LinkKeys(const Object& object) const override {
    const v1::Record& record = object.record();
    if (KindOf(record) == kCluster) {
      const auto& cluster = object.As<Cluster>();
      return {LinkKey::Endpoint(cluster.endpoint()), LinkKey::TokenIssuer(cluster.issuer()),
              LabelKey(record.name(), record.location())};
    }
    if (KindOf(record) == kNodeGroup)
      return {LabelKey(object.As<NodeGroup>().template_id(), record.name())};
    if (!record.alias().starts_with("aws:")) return {};
    return {LabelKey(LabelOf(record, "alpha.eksctl.io/cluster-name"),
                     LabelOf(record, "topology.kubernetes.io/region")),
            LabelKey(LabelOf(record, kTemplateIdLabel), LabelOf(record, nodes::kEksGroupLabel))};
  }

  std::string Describe(const Object& object) const override {
    const Kind kind = KindOf(object.record());
    if (kind == kCluster) {
      const auto& cluster = object.As<Cluster>();
      return absl::StrCat(cluster.status(), ", control plane ", cluster.version());
    }
    if (kind == kNodeGroup) {
      const auto& group = object.As<NodeGroup>();
      return absl::StrCat(group.status(), ", ", group.version(), ", release ",
                          group.release_version(), "; wants ", group.desired_size());
    }
    if (kind == kNameList) return "a list of names";
    const auto& update = object.As<Update>();
    if (!update.refusal().empty()) return "may not be read";
    return absl::StrCat(update.type(), " ", update.status(),
                        update.errors().empty() ? "" : ": " + update.errors(0));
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

  Findings Judge(View& view, const Object& object) const override {
    return KindOf(object.record()) == kCluster ? JudgeCluster(view, object)
                                               : JudgeNodeGroup(view, object);
  }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<EksProvider>(); }

}  // namespace rollcall::eks
