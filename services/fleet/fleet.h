#pragma once

#include <map>
#include <string>

#include <absl/container/flat_hash_set.h>

#include "rollcall/store.h"
#include "services/fleet/source.h"

namespace rollcall {

// The present state of every source: what the log adds up to. For one thread.
class Fleet {
 public:
  explicit Fleet(NodeLinks links) : links_(std::move(links)) {}
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  const NodeLinks& links() const { return links_; }
  const std::map<std::string, Source>& sources() const { return sources_; }
  const Source* FindSource(const std::string& name) const;

  void Apply(const LogEntry& entry);
  // A source that is forgotten is dropped, and whoever points to its objects must have let go.
  void SetState(NamedSourceState source, absl::Time now);

  // Notices sources and kinds that have gone stale with the passing of time.
  void CheckFreshness(absl::Time now);

  // Packs records while too many are parsed, and with `idle` a few more, so that a fleet at
  // rest ends up packed. Nobody may be pointing into a record.
  void Evict(bool idle);
  // For loading: a record costs least to pack while it is still in the processor's cache.
  void CompressAll() { cache_.Shrink(0); }

  // The keys whose answers have changed since the last call, each both bare and Annotate() its
  // source. None are noted before the first call, since nobody can depend on them yet.
  absl::flat_hash_set<Key> TakeChanges() {
    tracks_changes_ = true;
    return std::exchange(changes_, {});
  }

 private:
  Source& SourceNamed(const std::string& name);
  void CheckFreshness(const Source& source, absl::Time now);
  void Touch(const Source& source, Key key);

  NodeLinks links_;
  ParsedRecordCache cache_;
  std::map<std::string, Source> sources_;
  absl::flat_hash_map<const Source*, size_t> freshness_hashes_;
  absl::flat_hash_set<Key> changes_;
  bool tracks_changes_ = false;
};

}  // namespace rollcall
