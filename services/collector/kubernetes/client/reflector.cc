#include "services/collector/kubernetes/client/reflector.h"

#include <absl/algorithm/container.h>
#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <spdlog/spdlog.h>

#include "services/common/backoff.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::kube {
namespace {

using Status = v1::ScopeCoverage;

// Compares resourceVersions of one kind as decimal numbers of any length. Non-numeric versions can
// only be compared for equality.
bool AtLeast(const std::string& version, const std::string& other) {
  const auto numeric = [](const std::string& text) {
    return !text.empty() && absl::c_all_of(text, absl::ascii_isdigit);
  };
  if (!numeric(version) || !numeric(other)) return version == other;
  return version.size() != other.size() ? version.size() > other.size() : version >= other;
}

}  // namespace

Reflector::Reflector(Collection collection, Credentials& credentials, ClusterIdentity& identity,
                     const Clock& clock, WatchTimings timings, std::unique_ptr<Handler> handler,
                     std::function<void(bool)> on_change)
    : collection_(std::move(collection)),
      identity_(identity),
      clock_(clock),
      timings_(timings),
      handler_(std::move(handler)),
      on_change_(std::move(on_change)),
      api_(credentials),
      thread_([this] { Run(); }) {}

Reflector::~Reflector() { Join(); }

void Reflector::Join() {
  Stop();
  if (thread_.joinable()) thread_.join();
}

void Reflector::Stop() {
  api_.http().Close();
  absl::MutexLock lock(&mutex_);
  stopping_ = true;
}

v1::ScopeCoverage Reflector::Coverage() const {
  v1::ScopeCoverage coverage;
  coverage.mutable_scope()->set_group(collection_.group);
  coverage.mutable_scope()->set_kind(collection_.kind);
  coverage.mutable_scope()->set_namespace_(collection_.ns);
  coverage.set_version(collection_.version);
  absl::MutexLock lock(&mutex_);
  coverage.set_status(status_);
  coverage.set_problem(problem_);
  if (status_ == Status::WATCHING)
    *coverage.mutable_age() = ToProto(clock_.Elapsed() - current_at_);
  return coverage;
}

bool Reflector::HasObjects() const {
  absl::MutexLock lock(&mutex_);
  return !objects_.empty();
}

void Reflector::Run() {
  Backoff backoff(timings_.first_retry, timings_.max_retry);
  absl::Duration listed_at = clock_.Elapsed();
  absl::Duration watch_duration = timings_.watch;
  // The identity has just been checked: by discovery at first, and then by each list.
  bool identified = true;
  bool has_listed = false;
  bool was_disconnected = false;
  while (!api_.http().closed()) {
    const absl::Duration started_at = clock_.Elapsed();
    bool listing = started_at - listed_at >= timings_.relist;
    if (listing) watch_duration = timings_.watch;
    {
      absl::MutexLock lock(&mutex_);
      listing |= must_list_;
    }
    if (listing) listed_at = started_at;
    const bool check_identity = !std::exchange(identified, false);
    absl::Status status = check_identity && !listing ? identity_.Check(api_) : absl::OkStatus();
    if (status.ok() && !listing && was_disconnected) status = CheckNotRestored();
    if (status.ok()) status = listing ? List(check_identity) : Watch(watch_duration);
    if (absl::IsCancelled(status)) continue;
    was_disconnected = absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);

    const absl::Duration lasted = clock_.Elapsed() - started_at;
    if (!listing && absl::IsUnavailable(status) && lasted >= timings_.short_watch &&
        watch_duration > timings_.short_watch) {
      watch_duration = timings_.short_watch;
      continue;
    }
    RecordResult(status, listing);
    if (listing && status.ok()) {
      identified = has_listed = true;
      continue;
    }

    // A watch that ran for a while was healthy, however it ended. One that ends immediately must
    // back off.
    if (!listing && lasted >= timings_.first_retry * 2) {
      backoff.Reset();
      if (status.ok() || absl::IsOutOfRange(status)) continue;
    }
    // A permission that was never granted is unlikely to appear soon.
    api_.http().Sleep(absl::IsPermissionDenied(status) && !has_listed
                          ? timings_.max_retry
                          : std::max(api_.retry_after(), backoff.Next()));
  }
}

absl::Status Reflector::List(bool check_identity) {
  const absl::Duration started_at = clock_.Elapsed();
  std::optional<absl::Time> gap_since;
  bool is_periodic = false;
  {
    absl::MutexLock lock(&mutex_);
    is_periodic = !std::exchange(must_list_, false);
    ++lists_started_;
    if (!resource_version_.empty()) gap_since = clock_.Now() - (started_at - current_at_);
  }
  Objects objects;
  const auto on_start = [&] {
    objects.clear();
    handler_->BeginList();
  };
  const auto on_item = [&](const Json& item) {
    const Json metadata = item["metadata"];
    objects[metadata["uid"].String()] = {metadata["resourceVersion"].String(),
                                         SelectableFields::Of(metadata)};
    handler_->ListItem(api_.parser(), item);
  };
  absl::StatusOr<std::string> version =
      api_.List(collection_, Api::Fields::kAll, on_start, on_item);
  // Checked after the list, so that it is known to have come from the same cluster.
  if (const absl::Status status =
          version.ok() && check_identity ? identity_.Check(api_) : absl::OkStatus();
      !status.ok())
    version = status;
  mutex_.Lock();
  const bool missed_changes = gap_since && !is_periodic && objects != objects_;
  mutex_.Unlock();
  if (version.ok()) handler_->EndList(gap_since, missed_changes);

  absl::MutexLock lock(&mutex_);
  must_list_ |= !version.ok();
  if (!version.ok()) return version.status();
  resource_version_ = *std::move(version);
  objects_ = std::move(objects);
  current_at_ = started_at;
  return absl::OkStatus();
}

absl::Status Reflector::Watch(absl::Duration duration) {
  const auto on_event = [this](absl::string_view type, const Json& object) {
    const Json metadata = object["metadata"];
    const std::string uid = metadata["uid"].String();
    ObjectVersion observed{metadata["resourceVersion"].String(), SelectableFields::Of(metadata)};
    const bool put = type == "ADDED" || type == "MODIFIED";
    if (put) handler_->Put(api_.parser(), object);
    if (type == "DELETED") handler_->Delete(api_.parser(), object);

    absl::MutexLock lock(&mutex_);
    resource_version_ = observed.version;
    current_at_ = clock_.Elapsed();
    if (type != "BOOKMARK") unchanged_since_first_list_.reset();
    if (put) objects_[uid] = std::move(observed);
    if (type == "DELETED") objects_.erase(uid);
    if (type == "DELETED" && deleted_) deleted_->insert(uid);
  };
  mutex_.Lock();
  const std::string from = resource_version_;
  mutex_.Unlock();
  absl::InsecureBitGen random;
  duration *= absl::Uniform(random, 1.0, 2.0);
  RETURN_IF_ERROR(
      api_.Watch(collection_, from, duration, timings_.dead_connection_grace, on_event));
  absl::MutexLock lock(&mutex_);
  current_at_ = clock_.Elapsed();
  return absl::OkStatus();
}

// A watch resumes without an error on a server that has been restored, and never mentions what was
// undone. So the cache must match the server in everything that the watch will not deliver.
absl::Status Reflector::CheckNotRestored() {
  Objects listed;
  ASSIGN_OR_RETURN(const std::string version, ListVersions(api_, collection_, listed));
  absl::MutexLock lock(&mutex_);
  const auto is_cached_or_newer = [this](const auto& object) ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    const auto known = objects_.find(object.first);
    return !AtLeast(resource_version_, object.second.version) ||
           (known != objects_.end() && known->second.version == object.second.version);
  };
  const auto is_listed = [&listed](const auto& object) { return listed.contains(object.first); };
  if (AtLeast(version, resource_version_) && absl::c_all_of(listed, is_cached_or_newer) &&
      absl::c_all_of(objects_, is_listed))
    return absl::OkStatus();
  return absl::OutOfRangeError("the server may have been restored");
}

absl::StatusOr<std::string> Reflector::ListVersions(Api& api, const Collection& collection,
                                                    Objects& listed) {
  return api.List(
      collection, Api::Fields::kMetadata, [&listed] { listed.clear(); },
      [&listed](const Json& item) {
        listed[item["metadata"]["uid"].String()] = {item["metadata"]["resourceVersion"].String()};
      });
}

void Reflector::RecordResult(const absl::Status& status, bool listing) {
  const bool forbidden = absl::IsPermissionDenied(status);
  // An expired resourceVersion is routine, and only requires a relist.
  const std::string problem(absl::IsOutOfRange(status) && !listing ? "" : status.message());
  bool changed = false;
  {
    absl::MutexLock lock(&mutex_);
    const Status::Status before = status_;
    if (listing || !status.ok()) unchanged_since_first_list_.reset();
    if (listing && lists_ended_ == 0 && (status.ok() || forbidden))
      unchanged_since_first_list_ = clock_.Elapsed();
    if (listing) {
      lists_ended_ = lists_started_;
      last_list_ = status;
      // After a failure other than 403, the known objects are kept and become stale.
      if (status.ok() || forbidden) status_ = forbidden ? Status::FORBIDDEN : Status::WATCHING;
      if (status_ == Status::LISTING) status_ = Status::FAILING;
    }
    // If list is permitted but watch is not, this falls back to polling.
    must_list_ |= forbidden || absl::IsOutOfRange(status) || absl::IsDataLoss(status);
    changed = std::exchange(problem_, problem) != problem || status_ != before;
  }
  if (changed && !problem.empty()) spdlog::warn("{}: {}", collection_.plural, Printable(problem));
  if (changed || absl::IsNotFound(status)) on_change_(absl::IsNotFound(status));
}

// The cache must equal the list, apart from changes made since. A resourceVersion alone proves
// nothing: an idle watch does not advance it, and a restore of etcd undoes changes below it.
bool Reflector::HasReached(const Objects& listed, const std::string& version,
                           const Selection& selection) const {
  const auto changed_since = [&version](const ObjectVersion& known) {
    return known.version != version && AtLeast(known.version, version);
  };
  for (const auto& [uid, observed] : listed) {
    const auto known = objects_.find(uid);
    if (known == objects_.end()
            ? !deleted_->contains(uid)
            : known->second.version != observed.version && !changed_since(known->second))
      return false;
  }
  return absl::c_all_of(objects_, [&](const auto& known) {
    return listed.contains(known.first) || changed_since(known.second) ||
           !selection.Contains(known.second.fields);
  });
}

void Reflector::AwaitFirstList() const {
  const auto first_list_ended = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return lists_ended_ > 0 || stopping_;
  };
  mutex_.Await(absl::Condition(&first_list_ended));
}

std::optional<absl::Duration> Reflector::UnchangedSinceFirstList() const {
  absl::MutexLock lock(&mutex_);
  AwaitFirstList();
  return unchanged_since_first_list_;
}

std::vector<Selection> Reflector::SelectionsFor(const v1::Scope& scope) const {
  // A request costs about as much as this many objects' metadata.
  constexpr size_t kObjectsPerRequest = 20;
  const Selection whole(collection_, scope.namespace_());
  absl::MutexLock lock(&mutex_);
  AwaitFirstList();
  std::set<std::string> known_values;
  if (!scope.label().empty()) {
    for (const auto& [uid, object] : objects_) {
      if (whole.Contains(object.fields)) known_values.insert(object.fields.label);
    }
  }
  const std::vector<Selection> parts = whole.Split(scope, known_values);
  if (parts.empty()) return {whole};
  const size_t left_out = absl::c_count_if(objects_, [&](const auto& object) {
    const auto contains = [&object](const Selection& s) {
      return s.Contains(object.second.fields);
    };
    return contains(whole) && absl::c_none_of(parts, contains);
  });
  return left_out >= kObjectsPerRequest * parts.size() ? parts : std::vector{whole};
}

absl::Status Reflector::CatchUp(Api& api, const v1::Scope& scope) {
  for (const Selection& selection : SelectionsFor(scope))
    RETURN_IF_ERROR(CatchUpWith(api, selection));
  return absl::OkStatus();
}

absl::Status Reflector::CatchUpWith(Api& api, const Selection& selection) {
  std::string version_before;
  {
    absl::MutexLock lock(&mutex_);
    version_before = resource_version_;
    deleted_.emplace();
  }
  const absl::Cleanup stop_tracking = [this] {
    absl::MutexLock lock(&mutex_);
    deleted_.reset();
  };
  const absl::Duration started_at = clock_.Elapsed();

  Objects listed;
  const absl::StatusOr<std::string> version = ListVersions(api, selection.collection(), listed);

  absl::MutexLock lock(&mutex_);
  if (absl::IsPermissionDenied(version.status())) {
    // Coverage reports FORBIDDEN, and each rule decides whether it can do without the kind.
    if (status_ != Status::FORBIDDEN) AwaitNewList().IgnoreError();
    return status_ == Status::FORBIDDEN ? absl::OkStatus() : version.status();
  }
  RETURN_IF_ERROR(version.status());
  // If the resourceVersion went backwards, the server was restored and versions are not comparable.
  if (status_ == Status::WATCHING && AtLeast(*version, version_before)) {
    const auto reached = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
      return HasReached(listed, *version, selection);
    };
    if (mutex_.AwaitWithTimeout(absl::Condition(&reached), timings_.catch_up)) {
      if (selection.collection() == collection_) current_at_ = std::max(current_at_, started_at);
      return absl::OkStatus();
    }
  }
  const absl::Status status = AwaitNewList();
  return absl::IsPermissionDenied(status) ? absl::OkStatus() : status;
}

absl::Status Reflector::AwaitNewList() {
  const int64_t before = lists_started_;
  must_list_ = true;
  // Let a list in progress finish. Otherwise a slow one might be interrupted every time.
  if (lists_started_ == lists_ended_) api_.http().Interrupt();
  const auto ended = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return lists_ended_ > before || stopping_;
  };
  mutex_.Await(absl::Condition(&ended));
  return stopping_ ? absl::CancelledError("the watch was stopped") : last_list_;
}

}  // namespace rollcall::kube
