#include "services/providers/aks/client/poller.h"

#include <map>

#include <absl/algorithm/container.h>

#include "services/common/status_macros.h"
#include "services/common/version.h"
#include "services/providers/aks/read.h"
#include "services/providers/common/cloud_records.h"

namespace rollcall::aks {
namespace {

constexpr absl::Duration kScheduleLifetime = absl::Minutes(5);

// A cluster's resource group and name.
using ClusterKey = std::pair<std::string, std::string>;
// A cluster's record, followed by those of its pools.
using Records = std::vector<v1::Record>;

template <typename Payload>
Payload PayloadOf(const v1::Record& record) {
  Payload payload;
  payload.ParseFromString(record.payload());
  return payload;
}

class Poller final : public CloudApi {
 public:
  Poller(PollerOptions options, const Clock& clock)
      : options_(std::move(options)),
        clock_(clock),
        for_polls_(options_.api),
        for_rounds_(options_.api) {}

  std::vector<std::string> Partitions() const override { return {options_.subscription}; }
  std::set<std::string> Locations(const std::string& /*subscription*/) const override {
    return options_.resource_groups;
  }
  std::vector<std::vector<Kind>> KindGroups() const override { return {{kNodePool, kCluster}}; }

  std::vector<absl::StatusOr<CloudReply>> Poll(const std::string& /*subscription*/) override {
    if (!options_.clusters.empty()) return {ReadNamed(for_polls_, options_.clusters)};
    return {ReadAll()};
  }

  std::optional<CloudReply> PollClusters(const std::string& /*subscription*/,
                                         const std::set<std::string>& names) override {
    return ReadNamed(for_rounds_, names);
  }

  absl::StatusOr<std::string> Identify() override { return "AKS"; }

  void Cancel() override {
    for_polls_.http().Close();
    for_rounds_.http().Close();
  }

 private:
  struct KnownCluster {
    std::optional<Cluster> schedule;  // Only the fields for the schedule. Unset until it is read.
    absl::Duration schedule_read_at = -absl::InfiniteDuration();
  };

  std::string PathOf(const ClusterKey& key) const {
    return ResourceId{options_.subscription, key.first, key.second}.ClusterPath(UrlEscape);
  }

  std::set<ClusterKey> Known() const {
    absl::MutexLock lock(&mutex_);
    std::set<ClusterKey> keys;
    for (const auto& [key, cluster] : known_) keys.insert(key);
    return keys;
  }

  absl::StatusOr<std::map<ClusterKey, Records>> List(Api& api) const {
    std::vector<std::string> parents;
    for (const std::string& group : options_.resource_groups)
      parents.push_back("/resourceGroups/" + UrlEscape(group));
    if (parents.empty()) parents.emplace_back();
    std::map<ClusterKey, Records> clusters;
    for (const std::string& parent : parents) {
      absl::StatusOr<Records> records =
          api.Get(absl::StrCat("/subscriptions/", options_.subscription, parent,
                               "/providers/Microsoft.ContainerService/managedClusters"));
      if (absl::IsNotFound(records.status()) && !parent.empty())
        continue;  // The group was deleted.
      RETURN_IF_ERROR(records.status());
      for (v1::Record& record : *records) {
        Records& of_cluster = clusters[{record.location(), record.cluster()}];
        if (KindOf(record) == kCluster) of_cluster.clear();  // Two pages can have it.
        of_cluster.push_back(std::move(record));
      }
    }
    return clusters;
  }

  absl::StatusOr<CloudReply> ReadAll() {
    ASSIGN_OR_RETURN(auto listed, List(for_polls_));
    CloudReply reply;
    // A list leaves out what the caller may no longer read, so only a 404 shows a deletion.
    for (const ClusterKey& key : Known()) {
      if (!listed.contains(key)) ReadOne(for_polls_, key, reply);
    }
    for (auto& [key, records] : listed) Add(for_polls_, key, std::move(records), reply);
    return reply;
  }

  CloudReply ReadNamed(Api& api, const std::set<std::string>& names) {
    std::set<ClusterKey> keys = Known();
    for (const std::string& group : options_.resource_groups) {
      for (const std::string& name : options_.clusters) keys.insert({group, name});
    }
    std::set<std::string> unlocated = names;
    for (const auto& [group, name] : keys) unlocated.erase(name);

    CloudReply reply;
    if (!unlocated.empty()) {
      if (const auto listed = List(api); listed.ok()) {
        for (const auto& [key, records] : *listed) keys.insert(key);
      } else {
        for (const std::string& name : unlocated)
          reply.unread.push_back(UnreadBecause(listed.status(), name));
      }
    }
    for (const ClusterKey& key : keys) {
      if (names.contains(key.second)) ReadOne(api, key, reply);
    }
    return reply;
  }

  void ReadOne(Api& api, const ClusterKey& key, CloudReply& reply) {
    absl::StatusOr<Records> records = api.Get(PathOf(key));
    if (absl::IsNotFound(records.status())) {
      absl::MutexLock lock(&mutex_);
      known_.erase(key);
    } else if (!records.ok()) {
      reply.unread.push_back(UnreadBecause(records.status(), key.second));
    } else {
      Add(api, key, *std::move(records), reply);
    }
  }

  // Reads of schedules count against a limit that the whole subscription shares. The rules can do
  // without one, so a failure keeps the last.
  void Add(Api& api, const ClusterKey& key, Records records, CloudReply& reply) {
    if (records.empty() || KindOf(records[0]) != kCluster) {
      reply.unread.push_back(
          UnreadBecause(absl::UnavailableError("Azure's reply is not a cluster"), key.second));
      return;
    }
    auto cluster = PayloadOf<Cluster>(records[0]);
    const bool lags =
        std::any_of(records.begin() + 1, records.end(), [&cluster](const v1::Record& pool) {
          return OlderVersion(PayloadOf<NodePool>(pool).version(), cluster.version());
        });
    KnownCluster known;
    {
      absl::MutexLock lock(&mutex_);
      known = known_[key];
    }
    if (lags && !cluster.channel().empty() &&
        clock_.Elapsed() - known.schedule_read_at >= kScheduleLifetime) {
      known.schedule_read_at = clock_.Elapsed();
      if (const auto schedules = api.Get(PathOf(key) + "/maintenanceConfigurations");
          schedules.ok()) {
        known.schedule.emplace().set_schedule_was_read(true);
        for (const v1::Record& each : *schedules)
          *known.schedule->mutable_schedule() = PayloadOf<Schedule>(each);
      }
      absl::MutexLock lock(&mutex_);
      known_[key] = known;
    }
    if (known.schedule) {
      cluster.MergeFrom(*known.schedule);
      records[0].set_payload(cluster.SerializeAsString());
    }
    absl::c_move(records, std::back_inserter(reply.records));
  }

  const PollerOptions options_;
  const Clock& clock_;
  Api for_polls_;
  Api for_rounds_;
  mutable absl::Mutex mutex_;
  std::map<ClusterKey, KnownCluster> known_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<CloudApi> NewPoller(PollerOptions options, const Clock& clock) {
  return std::make_unique<Poller>(std::move(options), clock);
}

}  // namespace rollcall::aks
