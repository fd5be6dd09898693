#include "services/providers/aks/provider.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "services/common/version.h"
#include "services/providers/aks/codes.h"
#include "services/providers/aks/read.h"
#include "services/providers/aks/rules.h"
#include "services/providers/aks/schedule.h"
#include "services/providers/common/cloud_records.h"

namespace rollcall::aks {
namespace {

std::string DescribeState(const State& state) {
  return absl::StrCat(state.provisioning(), state.stopped() ? ", stopped" : "",
                      state.errors().empty() ? "" : " (" + state.errors(0) + ")");
}

// Orders the copies of an object by several numbers, the first of which matters most.
class Rank {
 public:
  Rank& Then(int64_t number, int64_t max) {
    value_ = value_ * (max + 1) + std::clamp<int64_t>(number, 0, max);
    return *this;
  }
  Rank& ThenByState(const State& state) {
    return Then(HasSucceeded(state) ? 0 : 1, 1).Then(state.stopped() ? 1 : 0, 1);
  }
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 1;
};

constexpr int64_t kMaxVersionNumber = 9999;

// Returns 3206 for "1.32.6".
int64_t NumberOfVersion(const std::string& version) {
  std::vector<int64_t> numbers = Version::Parse(version).value_or(Version()).numbers;
  numbers.resize(3, 99);
  return std::min<int64_t>(numbers[1], 99) * 100 + std::min<int64_t>(numbers[2], 99);
}

// Returns 20250820 for "AKSUbuntu-2204gen2containerd-202508.20.1".
int64_t DateOfImage(const std::string& image) {
  const std::string digits = absl::StrReplaceAll(image.substr(image.rfind('-') + 1), {{".", ""}});
  int64_t date = 0;
  return absl::SimpleAtoi(digits.substr(0, 8), &date) ? date : 0;
}

// Higher for a copy that is less ready, or that asks more of its pools or Nodes.
uint64_t Unreadiness(const v1::Record& record) {
  if (Cluster cluster; KindOf(record) == kCluster && cluster.ParseFromString(record.payload()))
    return Rank()
        .ThenByState(cluster.state())
        .Then(NumberOfVersion(cluster.version()), kMaxVersionNumber)
        .value();
  NodePool pool;
  if (KindOf(record) != kNodePool || !pool.ParseFromString(record.payload())) return 0;
  return Rank()
      .ThenByState(pool.state())
      .Then(kMaxVersionNumber - NumberOfVersion(pool.version()), kMaxVersionNumber)
      .Then(DateOfImage(pool.image()), 99'999'999)
      .Then(pool.count(), 9999)
      .value();
}

class AksProvider final : public Provider {
 public:
  absl::string_view Name() const override { return "aks"; }

  std::vector<KindInfo> Kinds() const override {
    return {CloudKind(kCloudName, kCluster, v1::Record::CATEGORY_CLUSTER),
            CloudKind(kCloudName, kNodePool, v1::Record::CATEGORY_POOL),
            CloudKind(kCloudName, kSchedule, v1::Record::CATEGORY_SUPPORTING)};
  }

  std::vector<const Code*> Codes() const override {
    return {&codes::kOperationFailed, &codes::kStopped, &codes::kWaitingForAks};
  }

  absl::StatusOr<CloudReply> ReadCloudReply(JsonParser& parser, const Json& value) const override {
    return ReadReply(parser, value);
  }

  std::string CloudReplyCommand() const override { return "az aks show"; }

  // `az aks show` and `az aks nodepool list` both have each pool, from two moments in no known
  // order.
  uint64_t Precedence(const v1::Record& record) const override { return Unreadiness(record); }

  // The machines of a cluster are in a resource group that has no others.
  std::vector<LinkKey> LinkKeys(const Object& object) const override {
    if (KindOf(object.record()) == kCluster) {
      const auto& cluster = object.As<Cluster>();
      std::vector<LinkKey> keys = {LinkKey::TokenIssuer(cluster.issuer())};
      if (!cluster.node_resource_group().empty()) {
        keys.push_back({LinkKey::kProviderId,
                        absl::StrCat("azure:///subscriptions/", object->namespace_(),
                                     "/resourcegroups/", cluster.node_resource_group())});
      }
      for (const std::string& host : cluster.hosts()) {
        keys.push_back(LinkKey::Endpoint(host));
        keys.push_back(LinkKey::TokenIssuer(host));  // Unless it has an OIDC issuer.
      }
      return keys;
    }
    if (!object->alias().starts_with("azure:")) return {};
    const std::string id = absl::AsciiStrToLower(object->alias());
    return {{LinkKey::kProviderId, id.substr(0, id.find("/providers/"))}};
  }

  std::string Describe(const Object& object) const override {
    if (KindOf(object.record()) == kCluster) {
      const auto& cluster = object.As<Cluster>();
      return absl::StrCat(DescribeState(cluster.state()), ", control plane ", cluster.version());
    }
    if (KindOf(object.record()) == kSchedule) return "a maintenance schedule";
    const auto& pool = object.As<NodePool>();
    return absl::StrCat(DescribeState(pool.state()), ", ", pool.version(), ", ", pool.image(),
                        "; wants ", pool.count());
  }

  Findings Judge(View& view, const Object& object) const override {
    return KindOf(object.record()) == kCluster ? JudgeCluster(view, object)
                                               : JudgeNodePool(view, object);
  }

  v1::Maintenance MaintenanceOf(const Object& cluster, absl::Time from,
                                absl::Time to) const override {
    if (KindOf(cluster.record()) != kCluster) return {};
    return MaintenanceBetween(cluster.As<Cluster>().schedule(), from, to);
  }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<AksProvider>(); }

}  // namespace rollcall::aks
