#include "services/collector/kubernetes/pods/daemon_pod_watches.h"

#include <absl/strings/str_cat.h>

namespace rollcall {
namespace {

constexpr int kMaxWatches = 20;
// An open wait asks every 2 minutes.
constexpr absl::Duration kLifetime = absl::Minutes(5);

}  // namespace

// All the watches share one scope, so each adds and removes its own records.
class DaemonPodWatches::Handler final : public kube::Handler {
 public:
  explicit Handler(DaemonPodWatches& watches) : watches_(watches), source_(watches.source_) {}
  ~Handler() override {
    while (!uids_.empty()) Release(std::string(uids_.begin()->first));
  }

  void BeginList() override { listed_.clear(); }

  void ListItem(JsonParser& parser, const Json& object) override {
    if (const auto record = source_.Read(parser, object, workloads::kDaemonPod))
      listed_.emplace(object["metadata"]["uid"].String(), EncodedRecord(*record));
  }

  void EndList(std::optional<absl::Time> gap_since, bool missed_changes) override {
    if (gap_since && missed_changes) source_.observer.Gap(*gap_since, source_.clock.Now());
    for (const auto& [pod, uid] : std::map(uids_)) {
      if (!listed_.contains(pod)) Release(pod);
    }
    for (const auto& [pod, record] : std::exchange(listed_, {}))
      Hold(pod, DecodeRecord(record.bytes));
  }

  void Put(JsonParser& parser, const Json& object) override {
    std::optional<v1::Record> record = source_.Read(parser, object, workloads::kDaemonPod);
    if (!record) return Delete(parser, object);
    Hold(object["metadata"]["uid"].String(), *std::move(record));
  }

  void Delete(JsonParser& /*parser*/, const Json& object) override {
    Release(object["metadata"]["uid"].String());
  }

 private:
  void Hold(const std::string& pod, v1::Record record) {
    absl::MutexLock lock(&watches_.holders_mutex_);
    if (uids_.emplace(pod, record.uid()).second) ++watches_.holders_[record.uid()];
    source_.observer.Put(ScopeOf(workloads::kDaemonPod), std::move(record), source_.clock.Now());
  }

  void Release(const std::string& pod) {
    const auto held = uids_.extract(pod);
    absl::MutexLock lock(&watches_.holders_mutex_);
    if (held.empty() || --watches_.holders_[held.mapped()] > 0) return;
    watches_.holders_.erase(held.mapped());
    source_.observer.Remove(ScopeOf(workloads::kDaemonPod), held.mapped(), source_.clock.Now());
  }

  DaemonPodWatches& watches_;
  const PodSource& source_;
  std::map<std::string, std::string> uids_;  // Of each record, by its pod's uid.
  std::map<std::string, EncodedRecord> listed_;
};

DaemonPodWatches::DaemonPodWatches(PodSource source, kube::WatchTimings timings)
    : source_(std::move(source)), timings_(timings), api_(source_.credentials) {
  // Removes what an earlier run left with the service.
  source_.observer.Replace(ScopeOf(workloads::kDaemonPod), {}, source_.clock.Now(), std::nullopt);
}

absl::Status DaemonPodWatches::CatchUp(const v1::Scope& scope, kube::ClusterIdentity& identity) {
  std::shared_ptr<kube::Reflector> reflector;
  {
    absl::MutexLock lock(&mutex_);
    if (stopping_) return absl::CancelledError("the watch was stopped");
    const auto running = absl::c_count_if(
        watches_, [](const auto& each) { return each.second.reflector != nullptr; });
    Watch& watch = watches_[absl::StrCat(scope.namespace_(), "/", scope.subset())];
    watch.scope = scope;
    watch.expires = source_.clock.Elapsed() + kLifetime;
    if (watch.reflector == nullptr && running < kMaxWatches) {
      kube::Collection collection = PodSource::PodsIn(scope.namespace_());
      collection.label_selector = scope.subset();
      watch.reflector = std::make_shared<kube::Reflector>(
          collection, source_.credentials, identity, source_.clock, timings_,
          std::make_unique<Handler>(*this),
          [this](bool /*not_found*/) { source_.observer.CoverageChanged(); });
    }
    reflector = watch.reflector;
  }
  return reflector != nullptr ? reflector->CatchUp(api_, scope) : absl::OkStatus();
}

void DaemonPodWatches::EndUnused() {
  std::vector<Watch> ended;  // Destroyed outside the lock, since that waits for their threads.
  {
    absl::MutexLock lock(&mutex_);
    for (auto next = watches_.begin(); next != watches_.end();) {
      const auto watch = next++;
      if (watch->second.expires < source_.clock.Elapsed())
        ended.push_back(watches_.extract(watch).mapped());
    }
  }
  if (!ended.empty()) source_.observer.CoverageChanged();
}

void DaemonPodWatches::AddCoverage(v1::Coverage& coverage) const {
  absl::MutexLock lock(&mutex_);
  for (const auto& [key, watch] : watches_) {
    v1::ScopeCoverage& entry = *coverage.add_on_demand();
    if (watch.reflector != nullptr) {
      entry = watch.reflector->Coverage();
    } else {
      entry.set_status(v1::ScopeCoverage::FAILING);
      entry.set_problem(
          absl::StrCat("a collector watches the pods of at most ", kMaxWatches, " DaemonSets"));
    }
    *entry.mutable_scope() = watch.scope;
  }
}

void DaemonPodWatches::Join() {
  Stop();
  std::map<std::string, Watch> ended;  // Destroyed outside the lock.
  absl::MutexLock lock(&mutex_);
  ended.swap(watches_);
}

void DaemonPodWatches::Stop() {
  api_.http().Close();
  absl::MutexLock lock(&mutex_);
  stopping_ = true;
  for (const auto& [key, watch] : watches_) {
    if (watch.reflector != nullptr) watch.reflector->Stop();
  }
}

}  // namespace rollcall
