#include "services/providers/gke/client/poller.h"

#include <map>
#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "services/common/status_macros.h"
#include "services/common/version.h"
#include "services/providers/common/plain_nodes.h"
#include "services/providers/gke/client/api.h"
#include "services/providers/gke/read.h"

namespace rollcall::gke {
namespace {

constexpr int kListRetries = 3;
constexpr absl::Duration kUpgradeInfoLifetime = absl::Minutes(5);
constexpr absl::Duration kSupportLifetime = absl::Hours(12);
constexpr absl::Duration kSupportRetryDelay = absl::Minutes(15);
// A confirmation round waits for the poll, so it starts no request for dates after this long, and
// gives none longer.
constexpr absl::Duration kSupportTimeout = absl::Seconds(2);
constexpr int kMaxSupportRequestsPerPoll = 4;

using LocationsByProject = std::map<std::string, std::set<std::string>>;

// Returns the values in "key/value/key/value", or an empty list unless the keys are a prefix of
// `keys` and the values are valid.
std::vector<std::string> ParseResourceName(const std::string& name,
                                           const std::vector<std::string>& keys) {
  const std::vector<std::string> segments = absl::StrSplit(name, '/');
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-_.:", c);
  };
  std::vector<std::string> values;
  if (segments.size() % 2 != 0 || segments.size() > keys.size() * 2) return {};
  for (size_t i = 0; i < segments.size(); i += 2) {
    if (segments[i] != keys[i / 2] || segments[i + 1].empty() ||
        !absl::c_all_of(segments[i + 1], allowed))
      return {};
    values.push_back(segments[i + 1]);
  }
  return values;
}

// A pool's UPGRADE_NODES operations.
struct Updates {
  bool any_failed = false;
  int64_t last_end = 0;
};
// By cluster key and pool name.
using UpdatesByPool = std::map<std::pair<std::string, std::string>, Updates>;

UpdatesByPool FindUpdates(const std::vector<v1::Record>& operations) {
  UpdatesByPool by_pool;
  for (const v1::Record& record : operations) {
    Operation operation;
    if (!operation.ParseFromString(record.payload()) || operation.type() != "UPGRADE_NODES")
      continue;
    Updates& updates = by_pool[{record.alias(), operation.pool()}];
    updates.any_failed |= operation.has_error();
    updates.last_end = std::max(updates.last_end, operation.end());
  }
  return by_pool;
}

// The support dates of each minor version, which one cluster's upgrade info gives for all.
class SupportCache {
 public:
  SupportCache(Api& api, const Clock& clock) : api_(api), clock_(clock) {}

  // Adds the dates to a project's clusters, after fetching some of those that are due.
  void AddTo(std::vector<v1::Record>& records, const std::string& project) {
    std::map<std::string, std::vector<Listed>> by_minor;
    for (v1::Record& record : records) {
      Cluster cluster;
      if (KindOf(record) != kCluster || !cluster.ParseFromString(record.payload())) continue;
      if (const std::string minor = nodes::MinorOf(cluster.master_version()); !minor.empty())
        by_minor[minor].push_back({&record, std::move(cluster)});
    }
    const absl::Duration deadline = clock_.Elapsed() + kSupportTimeout;
    int requests = 0;
    for (auto& [minor, clusters] : by_minor) {
      Entry& entry = entries_[minor];
      if (requests < kMaxSupportRequestsPerPoll && clock_.Elapsed() < deadline &&
          FetchIfDue(project, clusters, entry))
        ++requests;
      if (!entry.period) continue;
      for (Listed& listed : clusters) {
        *listed.cluster.mutable_support() = *entry.period;
        listed.record->set_payload(listed.cluster.SerializeAsString());
      }
    }
  }

 private:
  struct Listed {
    v1::Record* record;
    Cluster cluster;
  };
  struct Entry {
    std::optional<SupportPeriod> period;  // Kept if a later request fails.
    absl::Duration due = -absl::InfiniteDuration();
    size_t attempts = 0;
  };

  // Returns whether it made a request.
  bool FetchIfDue(const std::string& project, const std::vector<Listed>& clusters, Entry& entry) {
    const absl::Duration now = clock_.Elapsed();
    const auto denied = denied_until_.find(project);
    if (now < std::max(entry.due, unavailable_until_) ||
        (denied != denied_until_.end() && now < denied->second))
      return false;
    // A cluster that emulates the previous minor version could report the dates of either.
    std::vector<const Listed*> candidates;
    for (const Listed& listed : clusters) {
      const std::string& emulated = listed.cluster.emulated_version();
      if (emulated.empty() ||
          nodes::MinorOf(emulated) == nodes::MinorOf(listed.cluster.master_version()))
        candidates.push_back(&listed);
    }
    if (candidates.empty()) return false;
    // Clusters take turns, so that one which gives no dates does not hide those of the rest.
    const Listed& asked = *candidates[entry.attempts++ % candidates.size()];
    const absl::StatusOr<Json> reply =
        api_.Get(asked.record->uid() + ":fetchClusterUpgradeInfo", /*retries=*/0, kSupportTimeout);
    if (absl::IsPermissionDenied(reply.status())) {
      // The version stays due, since another project may allow it.
      denied_until_[project] = now + kSupportRetryDelay;
      return true;
    }
    if (absl::IsUnavailable(reply.status())) unavailable_until_ = now + kSupportRetryDelay;
    std::optional<SupportPeriod> period;
    if (reply.ok()) period = ReadSupportPeriod(*reply, asked.cluster);
    entry.due = now + (period ? kSupportLifetime : kSupportRetryDelay);
    if (period) entry.period = std::move(period);
    return true;
  }

  Api& api_;
  const Clock& clock_;
  std::map<std::string, Entry> entries_;                // By minor version.
  std::map<std::string, absl::Duration> denied_until_;  // By project.
  absl::Duration unavailable_until_ = -absl::InfiniteDuration();
};

class Poller final : public CloudApi {
 public:
  Poller(const PollerOptions& options, LocationsByProject locations, Credentials credentials,
         const Clock& clock)
      : clock_(clock),
        api_(std::string(absl::StripSuffix(absl::StripSuffix(options.endpoint, "/"), "/v1")),
             std::move(credentials), options.first_retry),
        locations_(std::move(locations)) {}

  std::vector<std::string> Partitions() const override {
    std::vector<std::string> projects;
    projects.reserve(locations_.size());
    for (const auto& [project, locations] : locations_) projects.push_back(project);
    return projects;
  }

  std::set<std::string> Locations(const std::string& project) const override {
    return locations_.at(project).contains("-") ? std::set<std::string>() : locations_.at(project);
  }

  // Operations are delivered first, so that a pool's new version never arrives without the
  // operation that is still applying it.
  std::vector<std::vector<Kind>> KindGroups() const override {
    return {{kOperation}, {kCluster, kNodePool}};
  }

  // Operations are read last, so that one which starts between the two reads is not missed.
  std::vector<absl::StatusOr<CloudReply>> Poll(const std::string& project) override {
    absl::StatusOr<CloudReply> clusters = List(project, "clusters");
    absl::StatusOr<CloudReply> operations = List(project, "operations");
    if (clusters.ok()) {
      AddUpgradeInfo(clusters->records,
                     operations.ok() ? FindUpdates(operations->records) : UpdatesByPool());
      support_.AddTo(clusters->records, project);
    }
    return {std::move(operations), std::move(clusters)};
  }

  absl::StatusOr<std::string> Identify() override { return "GKE"; }

  void Cancel() override { api_.http().Close(); }

 private:
  struct CachedInfo {
    UpgradeInfo info;
    std::string versions;  // The cache key: the pool's versions, status and last update.
    absl::Duration fetched_at;
  };

  absl::StatusOr<CloudReply> List(const std::string& project, absl::string_view collection) {
    CloudReply all;
    for (const std::string& location : locations_.at(project)) {
      const std::string name =
          absl::StrCat("projects/", project, "/locations/", location, "/", collection);
      ASSIGN_OR_RETURN(const Json json, api_.Get(name, kListRetries));
      ASSIGN_OR_RETURN(CloudReply reply, ReadReply(api_.parser(), json, project));
      absl::c_move(reply.records, std::back_inserter(all.records));
      absl::c_move(reply.missing_locations, std::back_inserter(all.missing_locations));
    }
    return all;
  }

  // In `records`, each cluster is followed by its pools.
  void AddUpgradeInfo(std::vector<v1::Record>& records, UpdatesByPool updates) {
    const auto is_cluster = [](const v1::Record& record) { return KindOf(record) == kCluster; };
    for (auto next = records.begin(); next != records.end();) {
      const auto end = std::find_if(next + 1, records.end(), is_cluster);
      if (is_cluster(*next))
        AddUpgradeInfo(*next, {std::to_address(next + 1), static_cast<size_t>(end - next - 1)},
                       updates);
      next = end;
    }
    std::erase_if(info_cache_, [this](const auto& entry) {
      return clock_.Elapsed() - entry.second.fetched_at > kUpgradeInfoLifetime * 2;
    });
  }

  void AddUpgradeInfo(v1::Record& cluster_record, absl::Span<v1::Record> pool_records,
                      UpdatesByPool& updates_by_pool) {
    Cluster cluster;
    cluster.ParseFromString(cluster_record.payload());
    std::vector<NodePool> pools(pool_records.size());
    for (size_t i = 0; i < pools.size(); ++i) pools[i].ParseFromString(pool_records[i].payload());
    // If the oldest node is older than every pool's version, some pool lags, and it could be any.
    const bool hidden_lag = absl::c_all_of(pools, [&cluster](const NodePool& pool) {
      return OlderVersion(cluster.node_version(), pool.version());
    });
    const std::string master = cluster.master_version();
    for (size_t i = 0; i < pools.size(); ++i) {
      const Updates& updates =
          updates_by_pool[{ClusterKeyOf(cluster_record), pool_records[i].name()}];
      if (!hidden_lag && !updates.any_failed && !OlderVersion(pools[i].version(), master)) continue;
      *cluster.mutable_info() =
          FetchInfo(cluster_record.uid() + ":fetchClusterUpgradeInfo", master);
      cluster_record.set_payload(cluster.SerializeAsString());
      *pools[i].mutable_info() =
          FetchInfo(pool_records[i].uid() + ":fetchNodePoolUpgradeInfo",
                    absl::StrCat(master, pools[i].version(), pools[i].status(), updates.last_end));
      pool_records[i].set_payload(pools[i].SerializeAsString());
    }
  }

  // The rules can do without upgrade info, so a failed request keeps the cached value and
  // does not fail the poll.
  UpgradeInfo FetchInfo(const std::string& method, const std::string& versions) {
    CachedInfo& cached = info_cache_[method];
    if (cached.versions != versions)
      cached = {.versions = versions, .fetched_at = -absl::InfiniteDuration()};
    if (clock_.Elapsed() - cached.fetched_at >= kUpgradeInfoLifetime) {
      cached.fetched_at = clock_.Elapsed();
      if (const absl::StatusOr<Json> reply = api_.Get(method, /*retries=*/0); reply.ok())
        cached.info = ReadUpgradeInfo(*reply);
    }
    return cached.info;
  }

  const Clock& clock_;
  Api api_;
  const LocationsByProject locations_;
  std::map<std::string, CachedInfo> info_cache_;  // By method.
  SupportCache support_{api_, clock_};
};

}  // namespace

absl::StatusOr<std::unique_ptr<CloudApi>> NewPoller(const PollerOptions& options,
                                                    const Clock& clock) {
  LocationsByProject projects;
  for (const std::string& parent : options.parents) {
    const std::vector<std::string> values = ParseResourceName(parent, {"projects", "locations"});
    if (values.empty())
      return InvalidArgument(
          "--gke takes projects/PROJECT or projects/PROJECT/locations/LOCATION, not '", parent,
          "'");
    std::set<std::string>& locations = projects[values[0]];
    locations.insert(values.size() == 2 ? values[1] : "-");
    if (locations.contains("-")) locations = {"-"};
  }
  RETURN_IF_ERROR(CheckSecureEndpoint("--gke-endpoint", options.endpoint));
  ASSIGN_OR_RETURN(Credentials credentials, Credentials::Find(options.credentials, clock));
  return std::make_unique<Poller>(options, std::move(projects), std::move(credentials), clock);
}

bool IsClusterName(const std::string& name) {
  return ParseResourceName(name, {"projects", "locations", "clusters"}).size() == 3;
}

}  // namespace rollcall::gke
