#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>
#include <absl/time/time.h>
#include <absl/types/span.h>

#include "services/fleet/index.h"
#include "services/fleet/keys.h"
#include "services/fleet/object.h"
#include "services/fleet/replay.h"

namespace rollcall {

// A source that has sent no heartbeat for this long is silent.
inline constexpr absl::Duration kSilentAfter = absl::Seconds(30);
// A kind is stale if it was last known to be current this long ago.
inline constexpr absl::Duration kStaleAfter = absl::Minutes(3);

inline constexpr size_t kMaxSourceNameLength = 253;
bool IsSourceNameCharacter(char c);
absl::Status CheckSourceName(absl::string_view name);
absl::Status CheckSourceLabels(const google::protobuf::Map<std::string, std::string>& labels);

// A request names its sources by names and globs, with commas between them. Empty means all.
std::vector<std::string> SplitSourcePatterns(const std::string& patterns);
bool MatchesSource(const std::string& patterns, const std::string& name);

// Whether `scope` has any objects of `kind` in `ns`. An empty `ns` means any namespace.
bool Overlaps(const v1::Scope& scope, Kind kind, absl::string_view ns);
bool IsInLocations(const v1::Scope& scope, const std::string& location);
// Whether `record` belongs to a cluster or pool that a cloud failed to describe.
bool IsUnread(const v1::Unread& unread, const v1::Record& record);

// Whether API discovery or any initial list is still in progress.
bool IsListing(const v1::Coverage& coverage);

// Whether the objects of one kind in one namespace can be relied on.
struct Freshness {
  enum Status {
    kCurrent,
    kNotInstalled,  // So no objects of this kind exist.
    kNotInFile,     // The source is a file without this kind. The cluster might have it.
    kNotWatched,
    kForbidden,
    kUnsupported,
    kListing,
    kStale,
    kUnreachable,
    kSilent,
  };

  Status status = kCurrent;
  std::string problem;  // The collector's error message.
  absl::Time as_of;
};

class Fleet;

// The current objects of one watched API, with its coverage and freshness.
class Source {
 public:
  Source(std::string name, const Fleet& fleet, ParsedRecordCache& cache)
      : name_(std::move(name)), fleet_(fleet), cache_(cache) {}

  const Fleet& fleet() const { return fleet_; }
  const std::string& name() const { return name_; }
  const v1::SourceState& state() const { return state_; }
  void set_state(v1::SourceState state) {
    state_ = std::move(state);
    cached_results_.clear();
  }
  // Null if its collector gave no such label.
  const std::string* FindLabel(absl::string_view key) const;

  // The time at which to evaluate this source's pools: `now`, unless it is replaying a backlog.
  absl::Time ClockAt(absl::Time now) const {
    return std::min(now, replay::SourceTime(state_, now));
  }
  bool IsReplayingBacklog() const { return replay::InBacklog(state_); }
  // Whether the source reports every object of the kinds that it covers, and every change to them.
  // True for an API. A file has only what was saved, and may mix the output of several APIs.
  bool IsComplete() const { return !replay::IsFromFile(state_); }

  absl::Time LastHeard() const { return absl::FromUnixMillis(state_.last_heard()); }
  bool IsSilent(absl::Time now) const { return now - LastHeard() > kSilentAfter; }
  // If `ns` is empty, returns the worst freshness among the watched namespaces.
  Freshness FreshnessOf(Kind kind, absl::string_view ns, absl::Time now) const;
  // The same for one subset of a kind that is read on demand. Returns nullopt if the collector
  // could read it, but has not been asked to.
  std::optional<Freshness> FreshnessOfSubset(Kind kind, absl::string_view ns,
                                             absl::string_view subset, absl::Time now) const;
  // Whether the kind is forbidden now, although it was listed earlier.
  bool HasLost(Kind kind, absl::string_view ns, absl::Time now) const;
  // False if the collector lists the kind only in other zones or regions.
  bool WatchesLocation(Kind kind, absl::string_view ns, const std::string& location) const;
  // The last time at which every watched kind was known to be current.
  absl::Time AsOf() const;
  // A hash that changes with each gap, and whenever FreshnessOf() would return a different status
  // or problem.
  size_t FreshnessHash(absl::Time now) const;

  Object* FindByUid(absl::string_view uid) const;
  // The result is unordered.
  absl::Span<Object* const> Lookup(Key key) const { return index_.Lookup(key); }

  // The last records of recently deleted objects, oldest first. `machines` selects machines and
  // Nodes; otherwise the result has pools and all other kinds.
  const std::deque<std::shared_ptr<const v1::Record>>& recently_deleted(bool machines) const {
    return machines ? recently_deleted_machines_ : recently_deleted_pools_;
  }

  template <typename Visit>
  void ForEachObject(const Visit& visit) const {
    for (const auto& [uid, entry] : objects_) visit(*entry.object);
  }
  // For View::Cached(). Any change of the source empties it.
  using CachedResults = std::map<std::type_index, std::shared_ptr<const void>>;
  CachedResults& cached_results() const { return cached_results_; }

  int pool_count() const { return pool_count_; }
  int machine_count() const { return machine_count_; }
  int node_count() const { return node_count_; }

  // Put() and Remove() return the keys whose lookup results have changed.
  keys::List Put(std::shared_ptr<const v1::Record> record);
  // `record` is the object's last record.
  keys::List Remove(const std::shared_ptr<const v1::Record>& record);

 private:
  struct Entry {
    std::unique_ptr<Object> object;
    // Hash of the index keys and category. If it is unchanged, reindexing is skipped.
    size_t keys_hash = 0;
  };

  void Reindex(Object& object, const keys::List& before, const keys::List& after);
  void UpdateCounts(const v1::Record& record, int change);

  std::string name_;
  const Fleet& fleet_;
  ParsedRecordCache& cache_;
  v1::SourceState state_;
  std::map<Key, KindDictionary> dictionaries_;  // By kind.
  absl::flat_hash_map<Key, Entry> objects_;     // By uid.
  Index index_;
  mutable CachedResults cached_results_;
  // Separate queues, so that the machines deleted in a large rollout do not evict deleted pools.
  std::deque<std::shared_ptr<const v1::Record>> recently_deleted_pools_;
  std::deque<std::shared_ptr<const v1::Record>> recently_deleted_machines_;
  int pool_count_ = 0;
  int machine_count_ = 0;
  int node_count_ = 0;
};

}  // namespace rollcall
