#include "services/collector/kubernetes/client/cluster_watch.h"

#include <absl/algorithm/container.h>
#include <spdlog/spdlog.h>

#include "services/common/backoff.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall::kube {
namespace {

// The collections to watch after a discovery, and the coverage of the kinds that are not watched.
struct Plan {
  std::vector<Collection> watch;
  v1::Coverage unwatched;

  void Skip(const GroupKind& kind, v1::ScopeCoverage::Status status, absl::string_view problem) {
    v1::ScopeCoverage& entry = *unwatched.add_scopes();
    entry.mutable_scope()->set_group(kind.first);
    entry.mutable_scope()->set_kind(kind.second);
    entry.set_status(status);
    entry.set_problem(std::string(problem));
  }
};

// Collections in `running` stay in the plan if discovery of their API group failed.
Plan MakePlan(const Discovered& discovered, const std::vector<Collection>& running,
              const Subscriber& subscriber) {
  std::map<GroupKind, std::vector<Collection>> served;
  for (const ExpectedKind& expected : subscriber.ExpectedKinds()) served[expected.kind];
  for (const auto& [kind, problem] : discovered.unserved) served[kind];
  for (const Collection& collection : running) served[{collection.group, collection.kind}];
  for (const Collection& collection : discovered.collections) {
    served[{collection.group, collection.kind}].push_back(collection);
  }

  Plan plan;
  plan.unwatched.set_discovered(true);
  for (const auto& [kind, candidates] : served) {
    std::vector<std::string> versions;
    for (const Collection& candidate : candidates) versions.push_back(candidate.version);
    const absl::StatusOr<std::string> version =
        subscriber.ChooseVersion(kind.first, kind.second, versions);
    if (absl::IsNotFound(version.status())) continue;
    if (const auto unserved = discovered.unserved.find(kind);
        unserved != discovered.unserved.end()) {
      plan.Skip(kind, v1::ScopeCoverage::FAILING, unserved->second);
      continue;
    }
    if (const auto failed = discovered.failed_groups.find(kind.first);
        failed != discovered.failed_groups.end()) {
      const size_t before = plan.watch.size();
      absl::c_copy_if(running, std::back_inserter(plan.watch),
                      [&, &wanted = kind](const Collection& c) {
                        return GroupKind(c.group, c.kind) == wanted;
                      });
      if (plan.watch.size() > before) continue;
      if (!version.ok()) {
        plan.Skip(kind, v1::ScopeCoverage::FAILING, failed->second);
        continue;
      }
    }
    if (!version.ok()) {
      plan.Skip(
          kind,
          candidates.empty() ? v1::ScopeCoverage::NOT_INSTALLED : v1::ScopeCoverage::UNSUPPORTED,
          candidates.empty() ? "" : version.status().message());
      continue;
    }
    const std::vector<Collection> parts = subscriber.Narrow(
        candidates[absl::c_find(versions, *version) - versions.begin()], discovered);
    if (parts.empty()) plan.Skip(kind, v1::ScopeCoverage::NOT_INSTALLED, "");
    plan.watch.insert(plan.watch.end(), parts.begin(), parts.end());
  }
  return plan;
}

std::vector<Collection> CollectionsOf(const std::vector<std::shared_ptr<Reflector>>& reflectors) {
  std::vector<Collection> collections;
  collections.reserve(reflectors.size());
  for (const auto& reflector : reflectors) collections.push_back(reflector->collection());
  return collections;
}

}  // namespace

ClusterWatch::ClusterWatch(Credentials& credentials, Subscriber& subscriber, const Clock& clock,
                           WatchTimings timings)
    : credentials_(credentials),
      subscriber_(subscriber),
      clock_(clock),
      timings_(timings),
      discovery_api_(credentials),
      confirmation_api_(credentials),
      thread_([this] { Run(); }) {}

ClusterWatch::~ClusterWatch() {
  Stop();
  thread_.join();
  Reflectors reflectors;  // Destroyed outside the lock, which their callbacks may take.
  absl::MutexLock lock(&mutex_);
  reflectors.swap(reflectors_);
}

void ClusterWatch::Stop() {
  discovery_api_.http().Close();
  confirmation_api_.http().Close();
  absl::MutexLock lock(&mutex_);
  stopping_ = true;
  for (const auto& reflector : reflectors_) reflector->Stop();
}

v1::Coverage ClusterWatch::Coverage() const {
  if (const absl::Status mismatch = identity_.mismatch(); !mismatch.ok()) {
    v1::Coverage nothing;
    nothing.set_problem(std::string(mismatch.message()));
    return nothing;
  }
  absl::MutexLock lock(&mutex_);
  v1::Coverage coverage = unwatched_;
  for (const auto& reflector : reflectors_) *coverage.add_scopes() = reflector->Coverage();
  return coverage;
}

absl::StatusOr<Discovered> ClusterWatch::DiscoverAndVerify() {
  Api& api = discovery_api_;
  // A proxy may refuse this path with some other error, which says nothing about the server.
  const bool unready = !api.Get("/readyz").ok() && api.http_status() >= 500;
  ASSIGN_OR_RETURN(Discovered discovered, Discover(api, [this](const std::string& group) {
                     return subscriber_.WantsGroup(group);
                   }));
  RETURN_IF_ERROR(identity_.Read(api).status());

  std::map<GroupKind, ExpectedKind> by_kind = unserved_;
  for (ExpectedKind& kind : subscriber_.ExpectedKinds()) {
    kind.check_crd &= !has_discovered_;
    by_kind.try_emplace(kind.kind, kind);
  }
  mutex_.Lock();
  const Reflectors running = reflectors_;
  mutex_.Unlock();
  for (const auto& reflector : running) {
    const Collection& collection = reflector->collection();
    ExpectedKind& kind = by_kind[{collection.group, collection.kind}];
    kind = {.kind = {collection.group, collection.kind},
            .plural = collection.plural,
            .watched_path = collection.Path(),
            .has_objects = kind.has_objects || reflector->HasObjects()};
  }
  std::vector<ExpectedKind> expected;
  for (const auto& [key, kind] : by_kind) {
    expected.push_back(kind);
    if (unready) discovered.failed_groups.try_emplace(key.first, "the API server is not ready");
    if (identity_.unverified() && kind.has_objects && !discovered.Serves(key.first))
      discovered.failed_groups.try_emplace(key.first, "this may be a different cluster");
  }
  VerifyAbsentKinds(api, expected, discovered);

  has_discovered_ |= discovered.failed_groups.empty();
  std::erase_if(unserved_, [&discovered](const auto& entry) {
    return !discovered.failed_groups.contains(entry.first.first);
  });
  for (const auto& [key, problem] : discovered.unserved) {
    unserved_[key] = {.kind = key,
                      .plural = by_kind[key].plural,
                      .has_objects = by_kind[key].has_objects,
                      .check_crd = true};
  }
  return discovered;
}

void ClusterWatch::Run() {
  // After a change or a failure, rediscover soon: CRDs tend to be installed one after another.
  Backoff delay(timings_.first_retry * 2, timings_.discovery);
  while (true) {
    mutex_.Lock();
    must_discover_ = false;
    ++discoveries_started_;
    mutex_.Unlock();
    const absl::StatusOr<Discovered> discovered = DiscoverAndVerify();
    if (discovered.ok()) subscriber_.ServerVersion(ReadServerVersion(discovery_api_));
    if (discovery_api_.http().closed()) return;
    bool changed = discovered.ok() && ApplyDiscovery(*discovered);
    {
      absl::MutexLock lock(&mutex_);
      const std::string problem(discovered.status().message());
      if (unwatched_.problem() != problem) {
        changed = true;
        spdlog::warn("cannot read the cluster: {}", Printable(problem));
      }
      unwatched_.set_problem(problem);
      last_discovery_ = discovered.status();
      discoveries_ended_ = discoveries_started_;
    }
    if (changed) {
      subscriber_.CoverageChanged();
      delay.Reset();
    }

    absl::MutexLock lock(&mutex_);
    const auto should_wake = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
      return must_discover_ || stopping_;
    };
    const bool complete = discovered.ok() && discovered->failed_groups.empty();
    const absl::Duration max_delay = complete ? timings_.discovery : timings_.first_retry * 4;
    mutex_.AwaitWithTimeout(absl::Condition(&should_wake), std::min(delay.Next(), max_delay));
    if (stopping_) return;
  }
}

bool ClusterWatch::ApplyDiscovery(const Discovered& discovered) {
  mutex_.Lock();
  Reflectors before = reflectors_;
  const std::string unwatched_before = unwatched_.SerializeAsString();
  mutex_.Unlock();
  const std::vector<Collection> running = CollectionsOf(before);
  Plan plan = MakePlan(discovered, running, subscriber_);
  if (plan.watch == running && plan.unwatched.SerializeAsString() == unwatched_before) return false;

  // A reflector must have ended before another takes over its objects.
  Reflectors after;
  for (const auto& reflector : before) {
    if (!absl::c_linear_search(plan.watch, reflector->collection())) reflector->Join();
  }
  for (const v1::ScopeCoverage& entry : plan.unwatched.scopes()) {
    if (entry.status() != v1::ScopeCoverage::NOT_INSTALLED) continue;
    subscriber_.NotInstalled(entry.scope().group(), entry.scope().kind());
  }
  const auto on_change = [this](bool not_found) {
    subscriber_.CoverageChanged();
    absl::MutexLock lock(&mutex_);
    must_discover_ |= not_found;
  };
  absl::MutexLock lock(&mutex_);
  if (stopping_) return false;
  for (const Collection& collection : plan.watch) {
    if (const auto kept = absl::c_find(running, collection); kept != running.end()) {
      after.push_back(before[kept - running.begin()]);
      continue;
    }
    spdlog::info("watching {} in {}{}{}", Printable(collection.plural),
                 Printable(collection.ApiVersion()), collection.ns.empty() ? "" : ", namespace ",
                 collection.ns);
    after.push_back(std::make_shared<Reflector>(collection, credentials_, identity_, clock_,
                                                timings_, subscriber_.NewHandler(collection),
                                                on_change));
  }
  reflectors_ = std::move(after);
  unwatched_ = std::move(plan.unwatched);
  return true;
}

absl::Status ClusterWatch::Rediscover() {
  absl::MutexLock lock(&mutex_);
  const int64_t before = discoveries_started_;
  must_discover_ = true;
  const auto ended = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return discoveries_ended_ > before || stopping_;
  };
  mutex_.Await(absl::Condition(&ended));
  return stopping_ ? absl::CancelledError("the watch was stopped") : last_discovery_;
}

ClusterWatch::Reflectors ClusterWatch::ReflectorsFor(const v1::Scope& scope) const {
  absl::MutexLock lock(&mutex_);
  Reflectors found;
  for (const auto& reflector : reflectors_) {
    const Collection& collection = reflector->collection();
    const bool overlaps =
        scope.namespace_().empty() || collection.ns.empty() || collection.ns == scope.namespace_();
    if (collection.group == scope.group() && collection.kind == scope.kind() && overlaps)
      found.push_back(reflector);
  }
  return found;
}

std::optional<absl::Duration> ClusterWatch::UnchangedSinceFirstLists(
    const std::vector<v1::Scope>& scopes) const {
  std::optional<absl::Duration> last;
  for (const v1::Scope& scope : scopes) {
    for (const auto& reflector : ReflectorsFor(scope)) {
      const std::optional<absl::Duration> listed = reflector->UnchangedSinceFirstList();
      if (!listed) return std::nullopt;
      last = std::max(last, listed);
    }
  }
  return last;
}

absl::Status ClusterWatch::CatchUp(const std::vector<v1::Scope>& scopes) {
  // Rules also rely on a kind being absent, so confirm that with a new discovery.
  if (absl::c_any_of(scopes,
                     [this](const v1::Scope& scope) { return ReflectorsFor(scope).empty(); })) {
    RETURN_IF_ERROR(Rediscover());
  }
  for (const v1::Scope& scope : scopes) {
    for (const auto& reflector : ReflectorsFor(scope)) {
      const absl::Status status = reflector->CatchUp(confirmation_api_, scope);
      // Discovery then reports the kind as absent, unserved or in another version.
      if (absl::IsNotFound(status)) RETURN_IF_ERROR(Rediscover());
      RETURN_IF_ERROR(status);
    }
  }
  return absl::OkStatus();
}

}  // namespace rollcall::kube
