#pragma once

#include <map>
#include <string>

#include <absl/container/flat_hash_set.h>

#include "rollcall/store.h"
#include "services/fleet/source.h"

namespace rollcall {

// The current state of every source, built by applying the log. Not thread-safe.
class Fleet {
 public:
  explicit Fleet(NodeLinks links) : links_(std::move(links)) {}
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  const NodeLinks& links() const { return links_; }
  const std::map<std::string, Source>& sources() const { return sources_; }
  const Source* FindSource(const std::string& name) const;

  void Apply(const LogEntry& entry);
  // Updates a source's state, or removes the source if it is marked as forgotten. No pointers to a
  // removed source's objects may remain.
  void SetState(NamedSourceState source, absl::Time now);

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
    return std::exchange(changes_, {});
  }

 private:
  Source& FindOrAddSource(const std::string& name);
  void CheckFreshness(const Source& source, absl::Time now);
  void MarkChanged(const Source& source, Key key);

  NodeLinks links_;
  ParsedRecordCache cache_;
  std::map<std::string, Source> sources_;
  absl::flat_hash_map<const Source*, size_t> freshness_hashes_;
  absl::flat_hash_set<Key> changes_;
  bool tracks_changes_ = false;
};

}  // namespace rollcall
