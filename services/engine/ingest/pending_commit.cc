#include "services/engine/ingest/pending_commit.h"

#include <set>

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_set.h>

#include "services/common/status_macros.h"
#include "services/engine/rollouts/tracking.h"
#include "services/fleet/replay.h"

namespace rollcall {
namespace {

// A batch is committed atomically, so this bounds how long one collector can delay the others.
constexpr int kMaxDeltasPerBatch = 10'000;

bool InScope(const v1::Inventory& inventory, const v1::Record& record) {
  if (IsFleetCluster(record)) return false;  // No collector knows of it.
  const v1::Scope& scope = inventory.scope();
  return !inventory.has_scope() ||
         (KindOf(record) == Kind{scope.group(), scope.kind()} &&
          (scope.namespace_().empty() || scope.namespace_() == record.namespace_()) &&
          IsInLocations(scope, record.location()) &&
          absl::c_none_of(scope.unread(), [&record](const v1::Unread& unread) {
            return IsUnread(unread, record);
          }));
}

int64_t DayOf(absl::Time time) { return absl::ToUnixSeconds(time) / (24 * 60 * 60); }

// Remembers which scopes have been listed, so that a lost permission can be told from one that was
// never granted. Narrowing the collector's scope starts afresh.
void TrackListedScopes(v1::SourceState& state) {
  if (!state.coverage().discovered()) return;
  using Id = std::tuple<absl::string_view, absl::string_view, absl::string_view>;
  const auto id = [](const v1::Scope& s) { return Id(s.group(), s.kind(), s.namespace_()); };
  // A kind whose discovery failed is reported without its namespaces, which would look like a
  // change
  // of scope.
  const auto is_undiscovered = [&state](const v1::Scope& scope) {
    return absl::c_any_of(state.coverage().scopes(), [&scope](const v1::ScopeCoverage& entry) {
      return entry.status() == v1::ScopeCoverage::FAILING && entry.scope().namespace_().empty() &&
             Overlaps(scope, {entry.scope().group(), entry.scope().kind()}, "");
    });
  };
  std::set<std::string> namespaces;
  for (const v1::ScopeCoverage& entry : state.coverage().scopes())
    namespaces.insert(entry.scope().namespace_());
  namespaces.erase("");
  const bool narrowed = !namespaces.empty() && (state.namespaces().empty() ||
                                                !absl::c_includes(namespaces, state.namespaces()));
  std::set<Id> before;
  for (const v1::Scope& scope : state.listed()) before.insert(id(scope));

  google::protobuf::RepeatedPtrField<v1::Scope> listed;
  for (const v1::ScopeCoverage& entry : state.coverage().scopes()) {
    const bool is_watching = entry.status() == v1::ScopeCoverage::WATCHING;
    if (is_watching || (!narrowed && entry.status() != v1::ScopeCoverage::NOT_INSTALLED &&
                        before.contains(id(entry.scope()))))
      (*listed.Add() = entry.scope()).clear_unread();
  }
  bool has_undiscovered = false;
  for (const v1::Scope& scope : state.listed()) {
    if (narrowed || scope.namespace_().empty() || !is_undiscovered(scope)) continue;
    *listed.Add() = scope;
    has_undiscovered = true;
  }
  state.mutable_listed()->Swap(&listed);
  if (has_undiscovered && namespaces.empty()) return;
  state.mutable_namespaces()->Assign(namespaces.begin(), namespaces.end());
}

}  // namespace

PendingCommit::PendingCommit(std::string name, const Source* source, std::vector<LogEntry>& entries,
                             absl::Time now)
    : name_(std::move(name)), source_(source), entries_(entries), now_(now) {
  if (source_ != nullptr) state_ = source_->state();
}

void PendingCommit::Begin(const v1::Hello& hello) {
  if (!hello.identity().empty() || hello.replace_identity()) state_.set_identity(hello.identity());
  state_.set_collector_version(hello.version());
  state_.set_endpoint(hello.endpoint());
  state_.set_token_issuer(hello.token_issuer());
  *state_.mutable_labels() = hello.labels();
  state_.clear_refusal();

  if (hello.run() == state_.run()) return;

  if (!state_.run().empty()) {
    RecordGap(absl::FromUnixMillis(state_.last_heard()));
    state_.set_collector_restarted(true);
  }
  state_.set_run(hello.run());

  state_.clear_last_batch();
  TrackListedScopes(state_);  // Release 0.1.0 stored only the coverage.

  // The previous run's coverage does not apply to this one.
  state_.clear_coverage();
  replay::OnNewRun(hello, now_, state_);
  state_.set_last_heard(absl::ToUnixMillis(now_));
}

absl::Status PendingCommit::Add(v1::Batch batch) {
  if (batch.number() <= state_.last_batch()) return absl::OkStatus();
  if (batch.number() != state_.last_batch() + 1) {
    return absl::AbortedError(
        absl::StrCat("batch ", batch.number(), " came after batch ", state_.last_batch()));
  }
  if (batch.deltas_size() > kMaxDeltasPerBatch)
    return InvalidArgument("batch ", batch.number(), " has more than ", kMaxDeltasPerBatch,
                           " deltas");
  for (const v1::Delta& delta : batch.deltas()) {
    if (delta.has_put() && (delta.put().uid().empty() || delta.put().kind().empty())) {
      return InvalidArgument("batch ", batch.number(), " has a record without a uid or a kind");
    }
    if (KindOf(delta.put()) == kFleetCluster || IsFleetCluster(delta.put()))
      return InvalidArgument("batch ", batch.number(),
                             " has a fleet cluster, which only the service makes");
    if (delta.put().ByteSizeLong() > kMaxRecordBytes)
      return InvalidArgument("batch ", batch.number(), " has a record of over 2 MiB");
    if (delta.change_case() == v1::Delta::CHANGE_NOT_SET) {
      return InvalidArgument("batch ", batch.number(),
                             " has a delta of an unknown type; upgrade the service");
    }
  }

  state_.set_last_batch(batch.number());
  for (v1::Delta& delta : *batch.mutable_deltas()) {
    const absl::Time observed =
        delta.observed() > 0 ? absl::FromUnixMillis(delta.observed()) : now_;
    replay::OnDelta(observed, state_);
    if (delta.has_put()) {
      Put(std::move(*delta.mutable_put()), observed);
    } else if (delta.has_removed()) {
      Remove(Current(delta.removed()), LogEntry::Type::kDeleted, observed);
    } else if (delta.has_inventory()) {
      RemoveMissing(delta.inventory(), observed);
    } else if (delta.has_partial_inventory()) {
      const v1::PartialInventory& part = delta.partial_inventory();
      RemoveMissing(part.inventory(), observed, part.start_uid(), part.end_uid());
    } else {
      RecordGap(absl::FromUnixMillis(delta.gap_since()));
    }
  }
  return absl::OkStatus();
}

void PendingCommit::Heartbeat(v1::Coverage coverage) {
  const bool listed =
      coverage.discovered() && absl::c_none_of(coverage.scopes(), [](const auto& scope) {
        return scope.status() == v1::ScopeCoverage::LISTING ||
               scope.status() == v1::ScopeCoverage::FAILING;
      });
  if (listed && state_.unlogged_gap_since() != 0) {
    const absl::Time since = absl::FromUnixMillis(state_.unlogged_gap_since());
    if (now_ - since > kSilentAfter) LogGap();
    state_.clear_unlogged_gap_since();
  }

  if (state_.in_gap() && !IsListing(coverage)) EndGap();

  *state_.mutable_coverage() = std::move(coverage);
  TrackListedScopes(state_);
  replay::OnHeartbeat(state_);
  state_.set_last_heard(absl::ToUnixMillis(now_));
}

int64_t BytesStoredToday(const v1::SourceState& state, absl::Time now) {
  return state.quota_day() == DayOf(now) ? state.quota_bytes() : 0;
}

void PendingCommit::Forget() {
  RemoveMissing({}, now_);
  for (const Object* cluster : source_->Lookup(keys::OfKind(kFleetCluster)))
    Remove(cluster->shared_record(), LogEntry::Type::kFoundMissing, now_);
  state_.Clear();
  state_.set_forgotten(true);
}

const Object* PendingCommit::Stored(const std::string& uid) const {
  return source_ != nullptr ? source_->FindByUid(uid) : nullptr;
}

PendingCommit::RecordPtr PendingCommit::Current(const std::string& uid) const {
  if (const auto found = changed_.find(uid); found != changed_.end()) return found->second;
  const Object* object = Stored(uid);
  return object != nullptr ? object->shared_record() : nullptr;
}

void PendingCommit::Put(v1::Record record, absl::Time observed) {
  if (!record.incarnation().empty()) {
    RecordPtr before = Current(record.uid());
    if (before != nullptr && !before->incarnation().empty() &&
        before->incarnation() != record.incarnation())
      Remove(std::move(before), LogEntry::Type::kFoundMissing, observed);
  }
  bool exists = false;
  if (const auto staged = changed_.find(record.uid()); staged != changed_.end()) {
    exists = staged->second != nullptr;
    if (exists && Object(staged->second).Equals(record)) return;
  } else if (const Object* object = Stored(record.uid())) {
    exists = true;
    if (object->Equals(record)) return;
  }
  auto after = std::make_shared<const v1::Record>(std::move(record));
  changed_[after->uid()] = after;
  Log(exists ? LogEntry::Type::kChanged : LogEntry::Type::kAdded, std::move(after), observed);
}

void PendingCommit::Remove(RecordPtr last, LogEntry::Type type, absl::Time observed) {
  if (last == nullptr) return;
  if (IsPool(*last)) EndRollout(last);
  changed_[last->uid()] = nullptr;
  Log(type, std::move(last), observed);
}

// A deleted pool is never evaluated again, so its rollout must be ended here.
void PendingCommit::EndRollout(const RecordPtr& pool) {
  const Object* object = Stored(pool->uid());
  if (object == nullptr || object->pool_entry() == nullptr) return;
  const RolloutState& rollout_state = object->pool_entry()->memory().rollout();
  if (!IsRolling(rollout_state)) return;
  const absl::Time now = replay::SourceTime(state_, now_);
  auto pool_entry = std::make_shared<PoolEntry>();
  *pool_entry->mutable_rollout() = EndedRollout(rollout_state, v1::Rollout::POOL_DELETED, now);
  entries_.push_back({.type = LogEntry::Type::kRolloutEnded,
                      .source = name_,
                      .observed = now,
                      .record = pool,
                      .pool_entry = std::move(pool_entry)});
}

void PendingCommit::RemoveMissing(const v1::Inventory& inventory, absl::Time observed,
                                  const std::string& start_uid, const std::string& end_uid) {
  absl::flat_hash_set<Key> present(inventory.uids_size());
  for (const std::string& uid : inventory.uids()) present.insert(keys::Uid(uid));
  std::vector<std::string> missing;
  // Test the uid first, so that records that are present are not decompressed.
  const auto check = [&](const Object& object) {
    if (present.contains(object.uid_key()) || !InScope(inventory, object.record())) return;
    const std::string& uid = object->uid();
    if (uid >= start_uid && (end_uid.empty() || uid < end_uid)) missing.push_back(uid);
  };
  if (source_ != nullptr && inventory.has_scope()) {
    const Kind kind{inventory.scope().group(), inventory.scope().kind()};
    for (const Object* object : source_->Lookup(keys::OfKind(kind))) check(*object);
  } else if (source_ != nullptr) {
    source_->ForEachObject(check);
  }
  for (const auto& [uid, record] : changed_) {
    if (record != nullptr) check(Object(record));
  }
  absl::c_sort(missing);
  for (const std::string& uid : missing)
    Remove(Current(uid), LogEntry::Type::kFoundMissing, observed);
}

// A gap is logged only if it was long, or once a change is found after it. A short gap with no
// changes is only counted.
void PendingCommit::RecordGap(absl::Time since) {
  CountGap();
  if (!state_.in_gap() || absl::ToUnixMillis(since) < state_.gap_began())
    state_.set_gap_began(absl::ToUnixMillis(since));
  state_.set_in_gap(true);
  if (state_.unlogged_gap_since() == 0) state_.set_unlogged_gap_since(absl::ToUnixMillis(since));
}

void PendingCommit::EndGap() {
  // A collector dates a gap from its last poll or bookmark, which may be a minute before it.
  const absl::Duration max_short_gap = state_.collector_restarted() ? kSilentAfter : kStaleAfter;
  state_.clear_in_gap();
  state_.clear_collector_restarted();
  if (now_ - absl::FromUnixMillis(state_.gap_began()) <= max_short_gap) return;
  state_.set_long_gap_began(state_.gap_began());
  state_.set_long_gap_ended(absl::ToUnixMillis(now_));
}

void PendingCommit::LogGap() {
  entries_.push_back({.type = LogEntry::Type::kGap,
                      .source = name_,
                      .observed = now_,
                      .gap_since = absl::FromUnixMillis(state_.unlogged_gap_since())});
  state_.clear_unlogged_gap_since();
}

void PendingCommit::Log(LogEntry::Type type, RecordPtr record, absl::Time observed) {
  if (state_.quota_day() != DayOf(now_)) state_.clear_quota_bytes();
  state_.set_quota_day(DayOf(now_));
  state_.set_quota_bytes(state_.quota_bytes() + static_cast<int64_t>(record->ByteSizeLong()));
  if (state_.unlogged_gap_since() != 0) LogGap();
  entries_.push_back(
      {.type = type, .source = name_, .observed = observed, .record = std::move(record)});
}

}  // namespace rollcall
