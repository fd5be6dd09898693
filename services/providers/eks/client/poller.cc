#include "services/providers/eks/client/poller.h"

#include <atomic>
#include <deque>
#include <map>
#include <thread>

#include <absl/algorithm/container.h>

#include "services/common/status_macros.h"
#include "services/providers/common/cloud_records.h"
#include "services/providers/eks/read.h"
#include "services/providers/eks/updates.h"

namespace rollcall::eks {
namespace {

// How many clusters are read at a time. AWS throttles an account in a region as a whole.
constexpr size_t kConnections = 8;
constexpr absl::Duration kSupportLifetime = absl::Hours(24);
constexpr absl::Duration kSupportRetryDelay = absl::Minutes(15);
constexpr int kMaxSupportPages = 5;

// The finished updates of each cluster and group, which never change. Thread-safe.
class UpdateCache {
 public:
  using ById = std::map<std::string, v1::Record>;

  // Returns nullopt if the owner's updates have never been read.
  std::optional<ById> Of(const std::string& owner_uid) const {
    absl::MutexLock lock(&mutex_);
    const auto found = by_owner_.find(owner_uid);
    return found == by_owner_.end() ? std::nullopt : std::optional(found->second);
  }
  void Set(const std::string& owner_uid, ById updates) {
    absl::MutexLock lock(&mutex_);
    by_owner_[owner_uid] = std::move(updates);
  }
  void KeepOnly(const std::vector<v1::Record>& owners) {
    std::set<absl::string_view> uids;
    for (const v1::Record& owner : owners) uids.insert(owner.uid());
    absl::MutexLock lock(&mutex_);
    std::erase_if(by_owner_, [&uids](const auto& entry) { return !uids.contains(entry.first); });
  }

 private:
  mutable absl::Mutex mutex_;
  std::map<std::string, ById> by_owner_ ABSL_GUARDED_BY(mutex_);
};

// The support dates of each minor version in a region. AddTo() may overlap either method.
class SupportCache {
 public:
  // A failure keeps the dates that are known.
  void FetchIfDue(Api& api, absl::Duration now) {
    if (now < due_) return;
    due_ = now + kSupportRetryDelay;
    const Form first_page = {{"includeAll", "true"}, {"maxResults", "100"}};
    Form query = first_page;
    for (int pages = 0; pages < kMaxSupportPages; ++pages) {
      const absl::StatusOr<Json> page = api.GetOptional("/cluster-versions", query);
      if (!page.ok()) return;
      {
        absl::MutexLock lock(&mutex_);
        for (const SupportPeriod& period : ReadSupportPeriods(*page))
          by_version_[period.version()] = period;
      }
      const std::string token = (*page)["nextToken"].String();
      if (token.empty()) break;
      query = first_page;
      query.emplace_back("nextToken", token);
    }
    due_ = now + kSupportLifetime;
  }

  void AddTo(std::vector<v1::Record>& records) const {
    absl::MutexLock lock(&mutex_);
    for (v1::Record& record : records) {
      Cluster cluster;
      if (KindOf(record) != kCluster || !cluster.ParseFromString(record.payload())) continue;
      const auto found = by_version_.find(cluster.version());
      if (found == by_version_.end()) continue;
      *cluster.mutable_support() = found->second;
      record.set_payload(cluster.SerializeAsString());
    }
  }

 private:
  absl::Duration due_ = -absl::InfiniteDuration();
  mutable absl::Mutex mutex_;
  std::map<std::string, SupportPeriod> by_version_ ABSL_GUARDED_BY(mutex_);
};

// Reads one cluster. Each object is read before its updates, and the groups before the cluster, so
// that a change which begins in between is not missed.
class ClusterReader {
 public:
  ClusterReader(Api& api, UpdateCache& cache, const PollerOptions& options, const std::string& name)
      : api_(api),
        cache_(cache),
        options_(options),
        name_(name),
        path_("/clusters/" + UrlEscape(name)) {}

  // The reply is empty if the cluster does not exist.
  absl::StatusOr<CloudReply> Read() {
    const absl::Status status = ReadAll();
    if (absl::IsNotFound(status)) return CloudReply();
    RETURN_IF_ERROR(status);
    return std::move(reply_);
  }

 private:
  absl::Status ReadAll() {
    ASSIGN_OR_RETURN(const std::vector<std::string> groups,
                     api_.List(path_ + "/node-groups", "nodegroups"));
    for (const std::string& group : groups) {
      const absl::Status status = ReadGroup(group);
      if (absl::IsUnauthenticated(status) || absl::IsCancelled(status)) return status;
      if (!status.ok() && !absl::IsNotFound(status))
        reply_.unread.push_back(UnreadBecause(status, name_, group));
    }

    ASSIGN_OR_RETURN(const Json json, api_.Get(path_));
    ASSIGN_OR_RETURN(v1::Record cluster,
                     ReadCluster(api_.parser(), json["cluster"], options_.partition));
    if (options_.other_accounts.contains(Arn::Parse(cluster.uid())->account))
      return absl::NotFoundError("a role reads this cluster");
    for (v1::Record& record : reply_.records) {
      if (KindOf(record) == kNodeGroup) SetOwner(kCluster, name_, cluster.uid(), record);
    }
    return AddWithUpdates(std::move(cluster), {});
  }

  absl::Status ReadGroup(const std::string& name) {
    ASSIGN_OR_RETURN(const Json json, api_.Get(path_ + "/node-groups/" + UrlEscape(name)));
    ASSIGN_OR_RETURN(v1::Record group,
                     ReadNodeGroup(api_.parser(), json["nodegroup"], options_.partition));
    return AddWithUpdates(std::move(group), {{"nodegroupName", name}});
  }

  absl::Status AddWithUpdates(v1::Record owner, const Form& query) {
    const std::optional<UpdateCache::ById> known = cache_.Of(owner.uid());
    absl::StatusOr<std::vector<v1::Record>> updates =
        ReadUpdates(owner, query, known.value_or(UpdateCache::ById()));
    // A verdict can do without updates, but not once it has had them.
    if (absl::IsPermissionDenied(updates.status()) && !known)
      updates = std::vector{RefusedUpdates(std::string(updates.status().message()))};
    // Only the reply to a description shows that an object is gone.
    if (absl::IsNotFound(updates.status()))
      return absl::UnavailableError(updates.status().message());
    RETURN_IF_ERROR(updates.status());
    for (v1::Record& update : *updates)
      reply_.records.push_back(PlaceUpdate(std::move(update), owner));
    reply_.records.push_back(std::move(owner));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<v1::Record>> ReadUpdates(const v1::Record& owner, const Form& query,
                                                      const UpdateCache::ById& known) {
    ASSIGN_OR_RETURN(const std::vector<std::string> ids,
                     api_.List(path_ + "/updates", "updateIds", query));
    std::vector<v1::Record> updates;
    UpdateCache::ById finished;
    for (const std::string& id : ids) {
      const auto cached = known.find(id);
      absl::StatusOr<v1::Record> record = cached != known.end()
                                              ? absl::StatusOr<v1::Record>(cached->second)
                                              : DescribeUpdate(id, query);
      // A cluster's list may have updates that can be described only as a group's or an add-on's.
      if (absl::IsNotFound(record.status()) && query.empty()) continue;
      RETURN_IF_ERROR(record.status());
      if (Update update; update.ParseFromString(record->payload()) && !IsRunning(update))
        finished[id] = *record;
      updates.push_back(*std::move(record));
    }
    cache_.Set(owner.uid(), std::move(finished));
    return updates;
  }

  absl::StatusOr<v1::Record> DescribeUpdate(const std::string& id, const Form& query) {
    ASSIGN_OR_RETURN(const Json json, api_.Get(path_ + "/updates/" + UrlEscape(id), query));
    return ReadUpdate(api_.parser(), json["update"]);
  }

  Api& api_;
  UpdateCache& cache_;
  const PollerOptions& options_;
  const std::string& name_;
  const std::string path_;
  CloudReply reply_;
};

class Poller final : public CloudApi {
 public:
  Poller(PollerOptions options, const Clock& clock) : options_(std::move(options)), clock_(clock) {
    for (size_t i = 0; i < kConnections; ++i) {
      for_polls_.emplace_back(options_.api, clock);
      for_rounds_.emplace_back(options_.api, clock);
    }
  }

  std::vector<std::string> Partitions() const override { return {options_.partition}; }

  std::set<std::string> Locations(const std::string& /*partition*/) const override {
    return {options_.api.endpoint.region};
  }

  // Updates are delivered first, so that a group never arrives without the update that is still
  // changing it.
  std::vector<std::vector<Kind>> KindGroups() const override {
    return {{kUpdate, kNodeGroup, kCluster}};
  }

  std::vector<absl::StatusOr<CloudReply>> Poll(const std::string& /*partition*/) override {
    absl::StatusOr<std::vector<std::string>> names =
        std::vector<std::string>(options_.clusters.begin(), options_.clusters.end());
    if (names->empty()) names = for_polls_[0].List("/clusters", "clusters");
    if (!names.ok()) return {names.status()};
    {
      absl::MutexLock lock(&mutex_);
      listed_ = *names;
    }
    CloudReply reply = Read(*names, for_polls_);
    if (reply.unread.empty()) updates_.KeepOnly(reply.records);
    if (!reply.records.empty()) support_.FetchIfDue(for_polls_[0], clock_.Elapsed());
    support_.AddTo(reply.records);
    return {std::move(reply)};
  }

  std::optional<CloudReply> PollClusters(const std::string& /*partition*/,
                                         const std::set<std::string>& names) override {
    std::vector<std::string> known;
    {
      absl::MutexLock lock(&mutex_);
      known = listed_;
    }
    // A name may be a caller's typo, whose error must not make other callers' verdicts UNKNOWN.
    if (options_.clusters.empty() && !absl::c_includes(known, names)) {
      absl::StatusOr<std::vector<std::string>> listed =
          for_rounds_[0].List("/clusters", "clusters");
      if (!listed.ok()) return std::nullopt;
      known = *std::move(listed);
    }
    std::vector<std::string> existing;
    absl::c_set_intersection(names, known, std::back_inserter(existing));
    CloudReply reply = Read(existing, for_rounds_);
    support_.AddTo(reply.records);
    return reply;
  }

  // A collector must be able to report bad credentials, so it connects without an identity then.
  absl::StatusOr<std::string> Identify() override {
    if (!options_.sts) return "";
    const std::string account =
        AccountOf(for_identity_, *options_.api.keys, *options_.sts, clock_.Now()).value_or("");
    return account.empty() ? "" : "AWS account " + account;
  }

  void Cancel() override {
    for_identity_.Close();
    for (Api& api : for_polls_) api.http().Close();
    for (Api& api : for_rounds_) api.http().Close();
  }

 private:
  CloudReply Read(const std::vector<std::string>& names, std::deque<Api>& connections) {
    std::vector<absl::StatusOr<CloudReply>> replies(names.size());
    std::atomic<size_t> next = 0;
    const auto read_some = [&](Api& api) {
      absl::Status refusal;  // Rejected credentials would be rejected for every cluster.
      for (size_t i = next++; i < names.size(); i = next++) {
        replies[i] = refusal.ok() ? ClusterReader(api, updates_, options_, names[i]).Read()
                                  : absl::StatusOr<CloudReply>(refusal);
        if (absl::IsUnauthenticated(replies[i].status())) refusal = replies[i].status();
      }
    };
    {
      std::vector<std::jthread> threads;
      for (size_t i = 0; i < std::min(connections.size(), names.size()); ++i)
        threads.emplace_back(read_some, std::ref(connections[i]));
    }

    CloudReply all;
    for (size_t i = 0; i < names.size(); ++i) {
      if (!replies[i].ok()) {
        all.unread.push_back(UnreadBecause(replies[i].status(), names[i]));
        continue;
      }
      absl::c_move(replies[i]->records, std::back_inserter(all.records));
      absl::c_move(replies[i]->unread, std::back_inserter(all.unread));
    }
    return all;
  }

  const PollerOptions options_;
  const Clock& clock_;
  absl::Mutex mutex_;
  std::vector<std::string> listed_ ABSL_GUARDED_BY(mutex_);  // Sorted.
  HttpClient for_identity_;
  UpdateCache updates_;
  SupportCache support_;
  std::deque<Api> for_polls_;
  std::deque<Api> for_rounds_;
};

}  // namespace

std::unique_ptr<CloudApi> NewPoller(PollerOptions options, const Clock& clock) {
  return std::make_unique<Poller>(std::move(options), clock);
}

}  // namespace rollcall::eks
