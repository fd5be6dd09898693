#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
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
// A kind that has not been known current for this long is stale.
inline constexpr absl::Duration kStaleAfter = absl::Minutes(3);

inline constexpr size_t kMaxSourceNameLength = 253;
bool IsSourceNameCharacter(char c);
absl::Status CheckSourceName(absl::string_view name);

// Whether discovery or some first list has yet to finish.
bool IsListing(const v1::Coverage& coverage);

// Whether the objects of one kind in one namespace can be relied on.
struct Freshness {
  enum Status {
    kCurrent,
    kNotInstalled,  // So there are none.
    kNotInFile,     // The source is a file that has none; the cluster might.
    kNotWatched,
    kForbidden,
    kUnsupported,
    kListing,
    kStale,
    kUnreachable,
    kSilent,
  };

  Status status = kCurrent;
  std::string problem;  // In the collector's words.
  absl::Time as_of;
};

// By a cluster's uid, the name of another source that watches its Nodes.
using NodeLinks = std::map<std::string, std::string>;

class Fleet;

// The current objects of one watched API, and how well it is being watched.
class Source {
 public:
  Source(std::string name, const Fleet& fleet, ParsedRecordCache& cache)
      : name_(std::move(name)), fleet_(fleet), cache_(cache) {}

  const Fleet& fleet() const { return fleet_; }
  const std::string& name() const { return name_; }
  const v1::SourceState& state() const { return state_; }
  void set_state(v1::SourceState state) { state_ = std::move(state); }

  // The time at which to evaluate this source's pools. It is `now` unless the source is catching
  // up.
  absl::Time ClockAt(absl::Time now) const {
    return std::min(now, replay::SourceTime(state_, now));
  }
  bool IsCatchingUp() const { return replay::InBacklog(state_); }
  // Whether it lists every object of the kinds that it covers, and each change to them. An API
  // does. A file has only what someone saved, and may mix the output of several APIs.
  bool IsComplete() const { return !replay::IsFromFile(state_); }

  absl::Time LastHeard() const { return absl::FromUnixMillis(state_.last_heard()); }
  bool IsSilent(absl::Time now) const { return now - LastHeard() > kSilentAfter; }
  // With an empty namespace, the worst sight among the namespaces that are watched.
  Freshness FreshnessOf(Kind kind, absl::string_view ns, absl::Time now) const;
  // When all that is watched was last known to be current.
  absl::Time AsOf() const;
  // Changes whenever FreshnessOf() would give another status or problem, and with each gap.
  size_t FreshnessHash(absl::Time now) const;

  Object* FindByUid(absl::string_view uid) const;
  // In no particular order.
  absl::Span<Object* const> Lookup(Key key) const { return index_.Lookup(key); }

  // Pools and machines that were deleted lately, oldest first.
  const std::deque<std::shared_ptr<const v1::Record>>& recently_deleted(bool machines) const {
    return machines ? recently_deleted_machines_ : recently_deleted_pools_;
  }

  template <typename Visit>
  void ForEachObject(const Visit& visit) const {
    for (const auto& [uid, entry] : objects_) visit(*entry.object);
  }
  int pool_count() const { return pool_count_; }
  int machine_count() const { return machine_count_; }

  // Both return the questions whose answers have changed.
  keys::List Put(std::shared_ptr<const v1::Record> record);
  // `record` is the object's last.
  keys::List Remove(const std::shared_ptr<const v1::Record>& record);

 private:
  struct Entry {
    std::unique_ptr<Object> object;
    size_t keys_hash = 0;  // Stands for its keys and category, which seldom change.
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
  // Apart, so that a big rollout does not push out the memory of a pool.
  std::deque<std::shared_ptr<const v1::Record>> recently_deleted_pools_;
  std::deque<std::shared_ptr<const v1::Record>> recently_deleted_machines_;
  int pool_count_ = 0;
  int machine_count_ = 0;
};

}  // namespace rollcall
