#include "services/fleet/fleet.h"

#include <absl/algorithm/container.h>

namespace rollcall {
namespace {

// About 150 MB.
constexpr size_t kMaxParsedRecords = 50'000;
// New objects grow the cache only this far. Most come from a snapshot and are not read again, and
// the memory that they would take is left too fragmented to be returned to the system.
constexpr size_t kMaxParsedAfterAdding = 10'000;
constexpr size_t kPercentKeptWhenIdle = 98;

}  // namespace

const Source* Fleet::FindSource(const std::string& name) const {
  const auto found = sources_.find(name);
  return found == sources_.end() ? nullptr : &found->second;
}

std::vector<const Source*> Fleet::WithSameIdentity(const Source& source) const {
  std::vector<const Source*> others;
  const auto same = sources_by_identity_.find(source.state().identity());
  // All files have the same identity.
  if (same == sources_by_identity_.end() || same->first.empty() || !source.IsComplete())
    return others;
  for (const std::string& name : same->second) {
    if (name != source.name()) others.push_back(&sources_.at(name));
  }
  return others;
}

std::vector<std::string> Fleet::DuplicatesOf(const Source& source) const {
  std::vector<std::string> names;
  // Collectors of different namespaces may all watch the cluster's Nodes, which is no mistake.
  const auto shares_a_namespace = [&source](const Source& other) {
    const auto& ours = source.state().namespaces();
    const auto& theirs = other.state().namespaces();
    return other.state().coverage().discovered() &&
           (ours.empty() || theirs.empty() || absl::c_find_first_of(ours, theirs) != ours.end());
  };
  for (const Source* other : WithSameIdentity(source)) {
    if (source.state().coverage().discovered() && shares_a_namespace(*other))
      names.push_back(other->name());
  }
  return names;
}

Source& Fleet::FindOrAddSource(const std::string& name) {
  return sources_.try_emplace(name, name, *this, cache_).first->second;
}

void Fleet::Apply(const LogEntry& entry) {
  if (!entry.IsDelta() && !entry.IsPoolEntry()) return;
  Source& source = FindOrAddSource(entry.source);
  if (entry.IsPoolEntry()) {
    Object* object = source.FindByUid(entry.record->uid());
    if (object == nullptr) return;
    if (entry.type == LogEntry::Type::kPoolState && object->pool_entry() != nullptr) {
      auto pool_entry = std::make_shared<PoolEntry>(*object->pool_entry());
      *pool_entry->mutable_memory() = entry.pool_entry->memory();
      object->set_pool_entry(std::move(pool_entry));
    } else {
      object->set_pool_entry(entry.pool_entry);
    }
    MarkChanged(source, keys::PoolState(entry.record->uid()));
    return;
  }
  for (const Key key : entry.IsDeletion() ? source.Remove(entry.record) : source.Put(entry.record))
    MarkChanged(source, key);
  if (entry.type == LogEntry::Type::kAdded) ++added_since_eviction_;
  const v1::Record& record = *entry.record;
  if (entry.IsDeletion()) {
    links_.Remove(source, record.uid());
  } else if (record.category() == v1::Record::CATEGORY_NODE || !record.location().empty()) {
    links_.Put(source, *source.FindByUid(record.uid()));
  }
}

void Fleet::Evict(bool idle) {
  size_t keep = cache_.size() * (idle ? kPercentKeptWhenIdle : 100) / 100;
  const size_t added = std::exchange(added_since_eviction_, 0);
  if (keep > kMaxParsedAfterAdding) keep -= std::min(added, keep - kMaxParsedAfterAdding);
  cache_.Shrink(std::min(keep, kMaxParsedRecords));
}

void Fleet::SetState(NamedSourceState source, absl::Time now) {
  Source& updated = FindOrAddSource(source.name);
  links_.SetState(updated, source.state);
  if (updated.state().identity() != source.state.identity()) {
    sources_by_identity_[updated.state().identity()].erase(source.name);
    if (!source.state.identity().empty())
      sources_by_identity_[source.state.identity()].insert(source.name);
  }
  if (source.state.forgotten()) {
    MarkChanged(updated, keys::Freshness());
    freshness_hashes_.erase(&updated);
    sources_.erase(source.name);
    return;
  }
  updated.set_state(std::move(source.state));
  CheckFreshness(updated, now);
}

absl::Status Fleet::Load(const std::string& name,
                         const std::function<absl::Status()>& apply_entries, absl::Time now) {
  // Nothing depends on the source's objects yet, only on its arrival.
  const bool tracked_changes = std::exchange(tracks_changes_, false);
  absl::Status status = apply_entries();
  tracks_changes_ = tracked_changes;
  if (status.ok()) SetState({name, std::move(unloaded_.extract(name).mapped())}, now);
  return status;
}

void Fleet::CheckFreshness(absl::Time now) {
  for (const auto& [name, source] : sources_) CheckFreshness(source, now);
}

void Fleet::CheckFreshness(const Source& source, absl::Time now) {
  const size_t freshness = source.FreshnessHash(now);
  if (std::exchange(freshness_hashes_[&source], freshness) != freshness)
    MarkChanged(source, keys::Freshness());
}

void Fleet::MarkChanged(const Source& source, Key key) {
  if (!tracks_changes_) return;
  changes_.insert(key);
  changes_.insert(keys::InSource(source.name(), key));
}

}  // namespace rollcall
