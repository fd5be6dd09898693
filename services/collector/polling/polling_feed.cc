#include "services/collector/polling/polling_feed.h"

#include <map>
#include <set>
#include <thread>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#include <spdlog/spdlog.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/gke/client/api.h"
#include "services/providers/gke/read.h"

namespace rollcall {
namespace {

using Status = v1::ScopeCoverage;

constexpr int kListRetries = 3;
constexpr absl::Duration kUpgradeInfoLifetime = absl::Minutes(5);

// The values in "key/value/key/value", if its keys are the first few of `keys`; else none.
std::vector<std::string> ValuesOf(const std::string& name, const std::vector<std::string>& keys) {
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

// One of a project's two lists.
struct Listing {
  std::vector<v1::Record> records;
  std::set<std::string> missing;
  Status::Status status = Status::LISTING;
  std::string problem;
  absl::Duration polled_at;  // When the last poll that succeeded began.
};

struct Project {
  std::set<std::string> locations;
  Listing clusters;  // With their pools.
  Listing operations;
};

class GkeFeed final : public Feed {
 public:
  GkeFeed(const GkeOptions& options, std::map<std::string, Project> projects,
          gke::Credentials credentials, const Clock& clock)
      : clock_(clock),
        interval_(options.interval),
        api_(std::string(absl::StripSuffix(absl::StripSuffix(options.endpoint, "/"), "/v1")),
             std::move(credentials), options.first_retry),
        projects_(std::move(projects)) {}

  ~GkeFeed() override {
    Stop();
    if (thread_.joinable()) thread_.join();
  }

  absl::StatusOr<std::string> Identify() override { return "GKE"; }

  void Start(Observer& observer) override {
    observer_ = &observer;
    Publish();
    if (interval_ == absl::InfiniteDuration()) return;
    thread_ = std::thread([this] {
      do {
        Confirm({}).IgnoreError();  // The coverage has the error.
      } while (!stop_.WaitForNotificationWithTimeout(interval_));
    });
  }

  void Stop() final {
    api_.http().Close();
    if (!stop_.HasBeenNotified()) stop_.Notify();
  }

  v1::Coverage Coverage() const override {
    absl::MutexLock lock(&coverage_mutex_);
    v1::Coverage coverage = coverage_;
    for (int i = 0; i < coverage.scopes_size(); ++i) {
      if (coverage.scopes(i).status() != Status::WATCHING) continue;
      *coverage.mutable_scopes(i)->mutable_age() = ToProto(clock_.Elapsed() - polled_at_[i]);
    }
    return coverage;
  }

  // A poll of the projects concerned; of all, if no scope says.
  absl::Status Confirm(std::vector<v1::Scope> scopes) override {
    absl::MutexLock lock(&poll_mutex_);
    absl::Status status;
    for (auto& [name, project] : projects_) {
      const auto concerns = [&wanted = name](const v1::Scope& scope) {
        return scope.namespace_().empty() || scope.namespace_() == wanted;
      };
      if (scopes.empty() || absl::c_any_of(scopes, concerns)) status.Update(Poll(name, project));
    }
    return status;
  }

 private:
  struct Info {
    gke::UpgradeInfo info;
    std::string versions;  // And the pool's status, when it was fetched.
    absl::Duration fetched_at;
  };

  // Operations are read last, so that work which begins between the two reads is seen, and are
  // delivered first, so that a pool's new version never arrives without its operation.
  absl::Status Poll(const std::string& name, Project& project) {
    const absl::Duration began = clock_.Elapsed();
    absl::StatusOr<CloudReply> clusters = List(name, project, "clusters");
    absl::StatusOr<CloudReply> operations = List(name, project, "operations");
    if (api_.http().closed()) return absl::CancelledError("the feed was stopped");
    if (clusters.ok()) AddUpgradeInfo(clusters->records);
    absl::Status status =
        Deliver(name, std::move(operations), began, {gke::kOperation}, project.operations);
    status.Update(Deliver(name, std::move(clusters), began, {gke::kCluster, gke::kNodePool},
                          project.clusters));
    Publish();
    return status;
  }

  absl::StatusOr<CloudReply> List(const std::string& name, const Project& project,
                                  absl::string_view what) {
    CloudReply all;
    for (const std::string& location : project.locations) {
      ASSIGN_OR_RETURN(const Json json,
                       api_.Get(absl::StrCat("projects/", name, "/locations/", location, "/", what),
                                kListRetries));
      ASSIGN_OR_RETURN(CloudReply reply, gke::ReadReply(api_.parser(), json, name));
      absl::c_move(reply.records, std::back_inserter(all.records));
      absl::c_move(reply.missing_locations, std::back_inserter(all.missing_locations));
    }
    return all;
  }

  absl::Status Deliver(const std::string& project, absl::StatusOr<CloudReply> reply,
                       absl::Duration began, std::initializer_list<Kind> kinds, Listing& listing) {
    const std::string problem(reply.status().message());
    const bool was_blind = !listing.problem.empty() && listing.status == Status::WATCHING;
    if (std::exchange(listing.problem, problem) != problem && !reply.ok())
      spdlog::warn("project {}: {}", project, Printable(problem));
    if (absl::IsPermissionDenied(reply.status())) {
      listing.status = Status::FORBIDDEN;  // The rules know what they can do without.
      return absl::OkStatus();
    }
    if (!reply.ok() && listing.status == Status::LISTING) listing.status = Status::FAILING;
    RETURN_IF_ERROR(reply.status());

    listing.missing = {reply->missing_locations.begin(), reply->missing_locations.end()};
    KeepWhatIsOutOfSight(listing, reply->records);
    std::optional<absl::Time> gap_since;
    if (was_blind) gap_since = clock_.Now() - (clock_.Elapsed() - listing.polled_at);
    listing.records = std::move(reply->records);
    listing.status = Status::WATCHING;
    listing.polled_at = began;
    for (const Kind kind : kinds) {
      RecordList records;
      for (const v1::Record& record : listing.records) {
        if (KindOf(record) == kind) records.emplace_back(record);
      }
      observer_->Replace(ScopeOf(kind, project), std::move(records), clock_.Now(),
                         std::exchange(gap_since, std::nullopt));
    }
    return absl::OkStatus();
  }

  static void KeepWhatIsOutOfSight(const Listing& listing, std::vector<v1::Record>& records) {
    if (listing.missing.empty()) return;
    std::set<std::string> listed;
    for (const v1::Record& record : records) listed.insert(record.uid());
    for (const v1::Record& record : listing.records) {
      const bool hidden = absl::c_any_of(listing.missing, [&record](const std::string& zone) {
        return IsZoneOf(zone, record.location());
      });
      // A cluster that did answer has told all its pools.
      const bool cluster_answered =
          KindOf(record) == gke::kNodePool && listed.contains(record.owner().uid());
      if (hidden && !cluster_answered && !listed.contains(record.uid())) records.push_back(record);
    }
  }

  // The records come as each cluster followed by its pools.
  void AddUpgradeInfo(std::vector<v1::Record>& records) {
    const auto is_cluster = [](const v1::Record& record) {
      return KindOf(record) == gke::kCluster;
    };
    for (auto next = records.begin(); next != records.end();) {
      const auto end = std::find_if(next + 1, records.end(), is_cluster);
      if (is_cluster(*next))
        AddUpgradeInfo(*next, {std::to_address(next + 1), static_cast<size_t>(end - next - 1)});
      next = end;
    }
    std::erase_if(infos_, [this](const auto& entry) {
      return clock_.Elapsed() - entry.second.fetched_at > kUpgradeInfoLifetime * 2;
    });
  }

  void AddUpgradeInfo(v1::Record& cluster_record, absl::Span<v1::Record> pool_records) {
    gke::Cluster cluster;
    cluster.ParseFromString(cluster_record.payload());
    std::vector<gke::NodePool> pools(pool_records.size());
    for (size_t i = 0; i < pools.size(); ++i) pools[i].ParseFromString(pool_records[i].payload());
    // Then some pool lags although its version does not say so, and it could be any.
    const bool hidden_lag = absl::c_all_of(pools, [&cluster](const gke::NodePool& pool) {
      return OlderVersion(cluster.node_version(), pool.version());
    });
    const std::string master = cluster.master_version();
    for (size_t i = 0; i < pools.size(); ++i) {
      if (!hidden_lag && !OlderVersion(pools[i].version(), master)) continue;
      *cluster.mutable_info() =
          FetchInfo(cluster_record.uid() + ":fetchClusterUpgradeInfo", master);
      cluster_record.set_payload(cluster.SerializeAsString());
      *pools[i].mutable_info() = FetchInfo(pool_records[i].uid() + ":fetchNodePoolUpgradeInfo",
                                           master + pools[i].version() + pools[i].status());
      pool_records[i].set_payload(pools[i].SerializeAsString());
    }
  }

  // It only adds to an explanation, so a failure leaves what was known and fails no poll.
  gke::UpgradeInfo FetchInfo(const std::string& method, const std::string& versions) {
    Info& known = infos_[method];
    if (known.versions != versions)
      known = {.versions = versions, .fetched_at = -absl::InfiniteDuration()};
    if (clock_.Elapsed() - known.fetched_at >= kUpgradeInfoLifetime) {
      known.fetched_at = clock_.Elapsed();
      if (const absl::StatusOr<Json> reply = api_.Get(method, /*retries=*/0); reply.ok())
        known.info = gke::ReadUpgradeInfo(*reply);
    }
    return known.info;
  }

  static v1::Scope ScopeOf(Kind kind, const std::string& project) {
    return NewScope(std::string(kind.group), std::string(kind.name), project);
  }

  void Publish() {
    v1::Coverage coverage;
    std::vector<absl::Duration> polled_at;
    std::set<std::string> missing;
    coverage.set_discovered(true);
    for (const auto& [name, project] : projects_) {
      for (const Kind kind : {gke::kCluster, gke::kNodePool, gke::kOperation}) {
        const Listing& listing = kind == gke::kOperation ? project.operations : project.clusters;
        Status& entry = *coverage.add_scopes();
        *entry.mutable_scope() = ScopeOf(kind, name);
        entry.set_status(listing.status);
        entry.set_problem(listing.problem);
        polled_at.push_back(listing.polled_at);
        missing.insert(listing.missing.begin(), listing.missing.end());
      }
    }
    coverage.mutable_missing_locations()->Add(missing.begin(), missing.end());
    {
      absl::MutexLock lock(&coverage_mutex_);
      coverage_ = std::move(coverage);
      polled_at_ = std::move(polled_at);
    }
    observer_->CoverageChanged();
  }

  const Clock& clock_;
  const absl::Duration interval_;
  Observer* observer_ = nullptr;

  absl::Mutex poll_mutex_;  // Guards the next three, once started.
  gke::Api api_;
  std::map<std::string, Project> projects_;
  std::map<std::string, Info> infos_;

  mutable absl::Mutex coverage_mutex_;
  v1::Coverage coverage_ ABSL_GUARDED_BY(coverage_mutex_);
  std::vector<absl::Duration> polled_at_ ABSL_GUARDED_BY(coverage_mutex_);  // For each scope.

  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Feed>> NewGkeFeed(const GkeOptions& options, const Clock& clock) {
  std::map<std::string, Project> projects;
  for (const std::string& parent : options.parents) {
    const std::vector<std::string> values = ValuesOf(parent, {"projects", "locations"});
    if (values.empty())
      return InvalidArgument(
          "--gke takes projects/PROJECT or projects/PROJECT/locations/LOCATION, not '", parent,
          "'");
    std::set<std::string>& locations = projects[values[0]].locations;
    locations.insert(values.size() == 2 ? values[1] : "-");
    if (locations.contains("-")) locations = {"-"};
  }
  RETURN_IF_ERROR(gke::CheckEndpoint("--gke-endpoint", options.endpoint));
  ASSIGN_OR_RETURN(gke::Credentials credentials,
                   gke::Credentials::Find(options.credentials, clock));
  return std::make_unique<GkeFeed>(options, std::move(projects), std::move(credentials), clock);
}

bool IsGkeClusterName(const std::string& name) {
  return ValuesOf(name, {"projects", "locations", "clusters"}).size() == 3;
}

}  // namespace rollcall
