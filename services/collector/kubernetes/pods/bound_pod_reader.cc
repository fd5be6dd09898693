#include "services/collector/kubernetes/pods/bound_pod_reader.h"

#include "services/common/status_macros.h"

namespace rollcall {
namespace {

using workloads::kAllNodes;

constexpr absl::Duration kPollInterval = absl::Seconds(10);
// After a pass that took T, the next poll waits at least this many times T, and kMinPause.
constexpr int kPauseFactor = 10;
constexpr absl::Duration kMinPause = absl::Seconds(1);
// A confirmation round waits no longer for the pods, since other waits share it.
constexpr absl::Duration kMaxRoundDelay = absl::Seconds(2);
// How long the pods of a requested subset are kept.
constexpr absl::Duration kRequestLifetime = absl::Minutes(2);

v1::ScopeCoverage CoverageOf(const std::string& subset, const absl::Status& outcome) {
  v1::ScopeCoverage entry;
  *entry.mutable_scope() = ScopeOf(workloads::kBoundPod);
  entry.mutable_scope()->set_subset(subset);
  entry.set_status(outcome.ok() ? v1::ScopeCoverage::WATCHING : v1::ScopeCoverage::FAILING);
  if (absl::IsPermissionDenied(outcome)) entry.set_status(v1::ScopeCoverage::FORBIDDEN);
  entry.set_problem(std::string(outcome.message()));
  return entry;
}

bool NeedsListOfAll(const std::set<std::string>& nodes) {
  return nodes.size() > workloads::kMaxNodesListedSingly || nodes.contains(std::string(kAllNodes));
}

bool Includes(const std::set<std::string>& nodes, const std::string& node) {
  return nodes.contains(node) || nodes.contains(std::string(kAllNodes));
}

}  // namespace

BoundPodReader::BoundPodReader(PodSource source, const PodFilterInputs& inputs)
    : source_(std::move(source)),
      inputs_(inputs),
      api_(source_.credentials),
      thread_([this] { Run(); }) {}

BoundPodReader::~BoundPodReader() {
  Stop();
  thread_.join();
}

void BoundPodReader::Stop() {
  api_.http().Close();
  absl::MutexLock lock(&mutex_);
  stopping_ = true;
}

void BoundPodReader::InputsChanged() {
  absl::MutexLock lock(&mutex_);
  inputs_changed_ = true;
}

void BoundPodReader::Read(const std::vector<std::string>& subsets) {
  absl::MutexLock lock(&mutex_);
  const int64_t pass = passes_started_ + 1;
  for (const std::string& subset : subsets) {
    if (subset != workloads::kDrainingNodes) requests_[subset] = {.pass = pass};
    // An explanation is not worth listing every pod again.
    requested_ |= subset != workloads::kDrainingNodes || !last_pass_listed_all_;
  }
  const auto ended = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return passes_ended_ >= pass || stopping_;
  };
  if (requested_) mutex_.AwaitWithTimeout(absl::Condition(&ended), kMaxRoundDelay);
}

void BoundPodReader::AddCoverage(v1::Coverage& coverage) const {
  absl::MutexLock lock(&mutex_);
  v1::ScopeCoverage& draining = *coverage.add_on_demand() =
      CoverageOf(std::string(workloads::kDrainingNodes), last_outcome_);
  if (is_behind_) draining.set_status(v1::ScopeCoverage::LISTING);
  for (const auto& [subset, request] : requests_) {
    v1::ScopeCoverage& entry = *coverage.add_on_demand() = CoverageOf(subset, request.outcome);
    if (request.pass > passes_ended_) entry.set_status(v1::ScopeCoverage::LISTING);
  }
}

void BoundPodReader::Run() {
  const auto must_run = [this]()
                            ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return requested_ || stopping_; };
  const auto should_run = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return requested_ || stopping_ || inputs_changed_;
  };
  while (true) {
    const absl::Duration started_at = source_.clock.Elapsed();
    RunPass();
    const absl::Duration pause =
        std::max(kMinPause, kPauseFactor * (source_.clock.Elapsed() - started_at));
    absl::MutexLock lock(&mutex_);
    mutex_.AwaitWithTimeout(absl::Condition(&must_run), pause);
    mutex_.AwaitWithTimeout(absl::Condition(&should_run), kPollInterval - pause);
    if (stopping_) return;
  }
}

void BoundPodReader::RunPass() {
  std::set<std::string> to_read;
  std::set<std::string> requested;
  mutex_.Lock();
  const int64_t pass = ++passes_started_;
  const bool is_poll = !std::exchange(requested_, false);
  inputs_changed_ = false;
  bool changed = std::erase_if(requests_, [now = source_.clock.Elapsed()](const auto& entry) {
                   return entry.second.expires < now;
                 }) > 0;
  for (const auto& [subset, request] : requests_) {
    requested.insert(subset);
    if (request.pass == pass) to_read.insert(subset);
  }
  mutex_.Unlock();

  PodFilter filter(inputs_.Snapshot());
  const std::set<std::string>& draining = filter.draining_nodes();
  to_read.insert(draining.begin(), draining.end());
  // Only when the first drain begins, so that known causes stay in view during a rollout.
  if (!std::exchange(had_draining_nodes_, !draining.empty()) && !draining.empty()) {
    absl::MutexLock lock(&mutex_);
    is_behind_ = true;
  }
  absl::StatusOr<PodsByNode> listed =
      List(to_read, /*allows_cached=*/is_poll, [&](const Object& pod) {
        return Includes(to_read, pod->alias()) &&
               (filter.MayBlockDrain(pod) ||
                (Includes(requested, pod->alias()) && filter.MayBeHurtByDrain(pod))) &&
               !filter.IsRedundant(pod);
      });
  std::erase_if(pods_, [&](const auto& entry) {
    return Includes(to_read, entry.first) ? listed.ok() : !Includes(requested, entry.first);
  });
  if (listed.ok()) pods_.merge(*listed);
  RecordList records;
  for (const auto& [node, pods] : pods_) records.insert(records.end(), pods.begin(), pods.end());
  source_.observer.Replace(ScopeOf(workloads::kBoundPod), std::move(records), source_.clock.Now(),
                           std::nullopt);

  mutex_.Lock();
  changed |= std::exchange(is_behind_, false) || !is_poll;
  if (!to_read.empty()) changed |= std::exchange(last_outcome_, listed.status()) != listed.status();
  for (auto& [subset, request] : requests_) {
    if (request.pass == pass)
      request = {pass, listed.status(), source_.clock.Elapsed() + kRequestLifetime};
  }
  last_pass_listed_all_ = NeedsListOfAll(draining) && listed.ok();
  passes_ended_ = pass;
  mutex_.Unlock();
  if (changed) source_.observer.CoverageChanged();
}

absl::StatusOr<BoundPodReader::PodsByNode> BoundPodReader::List(
    const std::set<std::string>& nodes, bool allows_cached,
    const std::function<bool(const Object&)>& keep) {
  const bool lists_all = NeedsListOfAll(nodes);
  PodsByNode found;
  for (const std::string& ns : source_.namespaces) {
    for (const std::string& node : lists_all ? std::set<std::string>{""} : nodes) {
      kube::Collection collection = PodSource::PodsIn(ns);
      if (!lists_all) collection.field_selector = "spec.nodeName=" + node;
      collection.allows_cached = allows_cached && !lists_all;
      PodsByNode listed;
      const auto on_item = [&](const Json& item) {
        std::optional<v1::Record> record = source_.Read(api_.parser(), item, workloads::kBoundPod);
        if (!record) return;
        const Object pod(std::make_shared<const v1::Record>(*std::move(record)));
        if (keep(pod)) listed[pod->alias()].emplace_back(pod.record());
      };
      RETURN_IF_ERROR(
          api_.List(
                  collection, kube::Api::Fields::kAll, [&listed] { listed.clear(); }, on_item)
              .status());
      for (auto& [name, pods] : listed) absl::c_move(pods, std::back_inserter(found[name]));
    }
  }
  return found;
}

}  // namespace rollcall
