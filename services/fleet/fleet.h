#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "rollcall/store.h"
#include "services/fleet/links.h"
#include "services/fleet/source.h"

namespace rollcall {

// The current state of every source, built by applying the log. Not thread-safe.
class Fleet {
 public:
  Fleet(LinkPolicy policy, Links::KeysOf keys_of) : links_(std::move(policy), std::move(keys_of)) {}
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  // As of the last TakeChanges().
  const Links& links() const { return links_; }
  void RequirePermissionToLink() { links_.RequirePermission(); }
  const std::map<std::string, Source>& sources() const { return sources_; }
  const Source* FindSource(const std::string& name) const;

  // The other sources whose collectors gave the same identity.
  std::vector<const Source*> WithSameIdentity(const Source& source) const;
  // The other sources that watch some of the same objects, in the same cluster.
  std::vector<std::string> DuplicatesOf(const Source& source) const;

  // Why the store refuses writes, which is then why sources fall silent. Empty while it is healthy.
  const std::string& store_problem() const { return store_problem_; }
  void set_store_problem(absl::string_view problem) { store_problem_ = std::string(problem); }

  void Apply(const LogEntry& entry);
  // Updates a source's state, or removes the source if it is marked as forgotten. No pointers to a
  // removed source's objects may remain.
  void SetState(NamedSourceState source, absl::Time now);

  // The stored sources that are not in sources() yet, with their states.
  const std::map<std::string, v1::SourceState>& unloaded() const { return unloaded_; }
  bool IsLoading() const { return !unloaded_.empty(); }
  void AddUnloaded(NamedSourceState source) { unloaded_[source.name] = std::move(source.state); }
  // Adds one of them, if `apply_entries` succeeds. That must pass its stored entries to Apply().
  absl::Status Load(const std::string& name, const std::function<absl::Status()>& apply_entries,
                    absl::Time now);

  // Detects sources that have become silent and kinds that have become stale.
  void CheckFreshness(absl::Time now);

  // Compresses records until the parsed-record cache is within its limit. With `idle`, compresses a
  // few more, so that an idle fleet ends up fully compressed. Invalidates pointers into records.
  void Evict(bool idle);
  // Used during loading, since a record is cheapest to compress while it is still in the CPU cache.
  void CompressAll() { cache_.Shrink(0); }

  // Returns the keys whose lookup results have changed since the last call, each both as it is and
  // qualified by keys::InSource(). Tracking starts with the first call, since nothing can depend on
  // a key before then.
  absl::flat_hash_set<Key> TakeChanges() {
    tracks_changes_ = true;
    if (links_.Resolve()) changes_.insert(keys::Links());
    return std::exchange(changes_, {});
  }

 private:
  Source& FindOrAddSource(const std::string& name);
  void CheckFreshness(const Source& source, absl::Time now);
  void MarkChanged(const Source& source, Key key);

  Links links_;
  ParsedRecordCache cache_;
  size_t added_since_eviction_ = 0;
  std::map<std::string, Source> sources_;
  std::map<std::string, v1::SourceState> unloaded_;
  absl::flat_hash_map<const Source*, size_t> freshness_hashes_;
  std::map<std::string, std::set<std::string>> sources_by_identity_;
  std::string store_problem_;
  absl::flat_hash_set<Key> changes_;
  bool tracks_changes_ = false;
};

}  // namespace rollcall
