#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "rollcall/stored_types.h"
#include "rollcall/v1/record.pb.h"

namespace rollcall {

namespace v1 {
class FinishedWait;
}

// A place in the log. The first entry has revision 1.
using Revision = int64_t;

struct LogEntry {
  // These numbers are on disk.
  enum class Type {
    kAdded = 1,
    kChanged = 2,
    kDeleted = 3,
    kFoundMissing = 4,  // Deleted at some unobserved earlier time.
    kVerdict = 5,
    kPoolState = 6,  // A pool's memory changed and its verdict did not.
    kGap = 7,
    kMachineList = 8,
    kRollout = 9,  // Begun, or found to be of another kind or version. The last of each stands.
    kRolloutEnded = 10,
  };

  Type type = Type::kChanged;
  Revision revision = 0;
  std::string source;
  absl::Time observed;  // By the collector's clock.
  // The object's new or last record; with a judgement, any record of the pool. Null for a gap.
  std::shared_ptr<const v1::Record> record;
  std::shared_ptr<const PoolEntry> pool_entry;  // For all that is neither a delta nor a gap.
  absl::Time gap_since;                         // For kGap.

  bool IsDelta() const { return type <= Type::kFoundMissing; }
  bool IsDeletion() const { return type == Type::kDeleted || type == Type::kFoundMissing; }
  bool IsPoolEntry() const { return type == Type::kVerdict || type == Type::kPoolState; }
};

struct NamedSourceState {
  std::string name;
  v1::SourceState state;
};

// An object that the store has seen, whether or not it still exists.
struct KnownObject {
  std::string source;
  v1::Record record;  // As last seen.
};

// The durable, ordered log of what was observed and judged, with the state of each source.
// One thread writes; the const methods may be called from any thread, and never hold it up.
class Store {
 public:
  virtual ~Store() = default;

  // Names this history. Revisions from another epoch mean nothing here.
  virtual const std::string& epoch() const = 0;

  // Stores everything or nothing, and success means that it is on disk. Sets the entries'
  // revisions. A judgement's object must already have been added. With nothing to store, it tests
  // whether the store takes writes.
  virtual absl::Status Append(absl::Time now, std::vector<LogEntry>& entries,
                              const std::vector<NamedSourceState>& sources) = 0;

  // Stores all or none, as Append() does, and numbers them.
  virtual absl::Status AppendWaits(const std::vector<v1::FinishedWait>& waits) = 0;

  // Thins out up to `limit` more entries and waits that were stored before `horizon`, and returns
  // whether others are left. Of those entries there remain each existing object's last record and
  // judgement, and a pool's last machines and latest rollouts.
  virtual absl::StatusOr<bool> Prune(absl::Time horizon, int limit) = 0;

  // Gives the shortest run of entries that rebuilds the present: every source, the latest
  // deletions, each existing object's record, and then the judgements. Returns the last revision.
  virtual absl::StatusOr<Revision> Load(const std::function<void(NamedSourceState)>& on_source,
                                        const std::function<void(LogEntry)>& on_entry) = 0;

  // Objects of this kind that have ever had this name; with an empty name, all of the kind.
  // `kind` is matched in any letter case. With neither, all that have ever had a verdict.
  virtual absl::StatusOr<std::vector<KnownObject>> FindObjects(const std::string& kind,
                                                               const std::string& name) const = 0;

  struct Page {
    std::vector<LogEntry> entries;
    Revision read_to = 0;  // Nothing up to here is left out.
    bool more = false;
    // Entries up to this revision, stored up to this time, have been thinned out.
    Revision pruned_to = 0;
    absl::Time pruned_until = absl::InfinitePast();
  };

  // Deltas, verdicts and gaps after `after` that concern `roots`, anything that ever belonged to
  // them, or their sources. None was observed before `since`, or seen live and stored well before.
  virtual absl::StatusOr<Page> ReadHistory(const std::vector<KnownObject>& roots, Revision after,
                                           absl::Time since, int limit) const = 0;

  // The same sorts of entry for a whole source. The page may be short, and not the last.
  virtual absl::StatusOr<Page> ReadSource(const std::string& source, Revision after,
                                          int limit) const = 0;

  // Verdict changes and deletions after `after`.
  virtual absl::StatusOr<Page> ReadVerdicts(Revision after, int limit) const = 0;

  // Gives, in order, the entries that say how `pool` stood at `from`: its record or its deletion,
  // its verdict and its rosters. Then its later verdicts, rosters and deletion up to `to`, and last
  // the gaps that touch that stretch. Times are the service's, or for a recorded source the
  // recording's. OUT_OF_RANGE if some of that has been pruned.
  virtual absl::Status ReadPool(const KnownObject& pool, absl::Time from, absl::Time to,
                                const std::function<void(LogEntry)>& on_entry) const = 0;

  // Rollouts are ordered by start, and then by a number of the store's own.
  struct RolloutPlace {
    int64_t start = INT64_MAX;
    int64_t tie = 0;
  };
  // Gives the last entry of each rollout before `before` that is running or ended after `since`,
  // the newest first, for as long as `take` returns true. With no `pools`, of all.
  virtual absl::Status ReadRollouts(
      const std::vector<KnownObject>& pools, RolloutPlace before, absl::Time since,
      const std::function<bool(RolloutPlace, const LogEntry&)>& take) const = 0;

  // Gives the waits with an id below `before` that ended after `since`, the newest first, for as
  // long as `take` returns true.
  virtual absl::Status ReadWaits(int64_t before, absl::Time since,
                                 const std::function<bool(v1::FinishedWait&)>& take) const = 0;
};

}  // namespace rollcall
