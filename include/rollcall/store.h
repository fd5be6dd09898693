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

// The sequence number of a log entry. The first entry has revision 1.
using Revision = int64_t;

// One entry in the store's log: a delta, a gap, or the result of evaluating a pool.
struct LogEntry {
  // These values are stored in the database.
  enum class Type {
    kAdded = 1,
    kChanged = 2,
    kDeleted = 3,
    kFoundMissing = 4,  // An inferred deletion, at an unknown earlier time.
    kVerdict = 5,
    kPoolState = 6,  // A pool's PoolState changed, but its verdict did not.
    kGap = 7,
    kMachineList = 8,
    kRollout = 9,  // A rollout began, or its kind or version changed. Its last entry wins.
    kRolloutEnded = 10,
  };

  Type type = Type::kChanged;
  Revision revision = 0;
  std::string source;
  absl::Time observed;  // By the collector's clock.
  // The object's new or last record. If `pool_entry` is set, any record of that pool. Null for a
  // gap.
  std::shared_ptr<const v1::Record> record;
  std::shared_ptr<const PoolEntry> pool_entry;  // Set unless this is a delta or a gap.
  absl::Time gap_since;                         // For kGap.

  bool IsDelta() const { return type <= Type::kFoundMissing; }
  bool IsDeletion() const { return type == Type::kDeleted || type == Type::kFoundMissing; }
  bool IsPoolEntry() const { return type == Type::kVerdict || type == Type::kPoolState; }
};

// A pool entry names its source as it was called when the entry was stored. This updates that name.
inline void SetSourceName(const std::string& name, PoolEntry& entry) {
  if (entry.has_rollout()) entry.mutable_rollout()->mutable_object()->set_source(name);
  if (entry.memory().rollout().has_progress()) {
    auto& progress = *entry.mutable_memory()->mutable_rollout()->mutable_progress();
    progress.mutable_rollout()->mutable_object()->set_source(name);
  }
  if (!entry.has_verdict() || entry.verdict().object().source() == name) return;
  entry.mutable_verdict()->mutable_object()->set_source(name);
  for (v1::Reason& reason : *entry.mutable_verdict()->mutable_reasons()) {
    for (v1::ObjectRef& object : *reason.mutable_objects()) object.set_source(name);
  }
}

// A fleet cluster has verdicts but no machine list, and belongs to no other object.
inline bool IsFleetCluster(const LogEntry& entry) {
  return entry.record != nullptr && entry.record->category() == v1::Record::CATEGORY_FLEET_CLUSTER;
}

struct NamedSourceState {
  std::string name;
  v1::SourceState state;
};

// An object that the store has seen, whether or not it still exists.
struct KnownObject {
  std::string source;
  v1::Record record;  // Its last record.
};

// The durable, ordered log of observed changes and evaluation results, with the state of each
// source. One thread writes. The const methods may be called from any thread, and never block the
// writer.
class Store {
 public:
  virtual ~Store() = default;

  // The ID of this database's history. Revisions from different epochs are not comparable.
  virtual const std::string& epoch() const = 0;

  // Stores the entries and source states atomically and durably, and sets the entries' revisions.
  // The object that a PoolEntry refers to must already have been added. With nothing to store, it
  // checks whether the store accepts writes.
  virtual absl::Status Append(absl::Time now, std::vector<LogEntry>& entries,
                              const std::vector<NamedSourceState>& sources) = 0;

  // Atomically gives the objects and history of the source `from` to the name `to`, and stores both
  // states. What remains of a forgotten source named `to` is kept under another name.
  virtual absl::Status RenameSource(const NamedSourceState& from, const NamedSourceState& to) = 0;

  // Stores the waits atomically and durably, and assigns their IDs.
  virtual absl::Status AppendWaits(const std::vector<v1::FinishedWait>& waits) = 0;

  // Compacts up to `limit` more of the entries and waits stored before `horizon`, and returns
  // whether more remain. Compaction keeps each existing object's last record and PoolEntry, and
  // each pool's last machine list and latest rollouts.
  virtual absl::StatusOr<bool> Prune(absl::Time horizon, int limit) = 0;

  // Passes the callbacks the minimum needed to rebuild the current state, in this order: every
  // source, the latest deletions, each existing object's record, and the pool entries. Returns the
  // last revision.
  virtual absl::StatusOr<Revision> Load(const std::function<void(NamedSourceState)>& on_source,
                                        const std::function<void(LogEntry)>& on_entry) = 0;

  // Load() in parts: every source's state, and then the entries of one source at a time, which must
  // not have been written to since. UNIMPLEMENTED if the store must be loaded whole.
  virtual absl::StatusOr<Revision> LoadStates(
      const std::function<void(NamedSourceState)>& /*on_source*/) {
    return absl::UnimplementedError("this store must be loaded whole");
  }
  virtual absl::Status LoadSource(const std::string& /*source*/,
                                  const std::function<void(LogEntry)>& /*on_entry*/) {
    return absl::UnimplementedError("this store must be loaded whole");
  }

  // Returns the objects of `kind` (case-insensitive) that have ever had this name. An empty name
  // matches every object of the kind. If both are empty, returns every object that has ever had a
  // verdict.
  virtual absl::StatusOr<std::vector<KnownObject>> FindObjects(const std::string& kind,
                                                               const std::string& name) const = 0;

  struct Page {
    std::vector<LogEntry> entries;
    Revision read_to = 0;  // Every matching entry up to this revision has been returned.
    bool more = false;
    // The log has been compacted up to this revision, which was stored at this time.
    Revision pruned_to = 0;
    absl::Time pruned_until = absl::InfinitePast();
  };

  // Returns the deltas, verdicts and gaps after `after` that concern `roots`, any object that ever
  // belonged to them, or their sources. Omits entries observed before `since`. Unless a source is a
  // recording, also omits entries stored well before `since`, whatever the collector's clock said.
  virtual absl::StatusOr<Page> ReadHistory(const std::vector<KnownObject>& roots, Revision after,
                                           absl::Time since, int limit) const = 0;

  // Returns the deltas, verdicts and gaps of a whole source. A short page is not necessarily the
  // last.
  virtual absl::StatusOr<Page> ReadSource(const std::string& source, Revision after,
                                          int limit) const = 0;

  // Returns the verdict changes and deletions after `after`.
  virtual absl::StatusOr<Page> ReadVerdicts(Revision after, int limit) const = 0;

  // Returns the rollouts after `after`, and the verdicts that are marked as events. A short page is
  // not necessarily the last.
  virtual absl::StatusOr<Page> ReadEvents(Revision after, int limit) const = 0;

  // Calls `on_entry`, in order, with the entries that describe `pool` at `from`: its record or
  // deletion, its verdict and its machine list. Its later verdicts, machine list changes and
  // deletion up to `to` follow, and finally the gaps that overlap the range. Times are by the
  // service's clock, or by the recording's for a recorded source. Returns OUT_OF_RANGE if part of
  // the range has been pruned.
  virtual absl::Status ReadPool(const KnownObject& pool, absl::Time from, absl::Time to,
                                const std::function<void(LogEntry)>& on_entry) const = 0;

  // A position in the list of rollouts, which is ordered by start time and then by a tiebreaker
  // that the store chooses.
  struct RolloutCursor {
    int64_t start = INT64_MAX;
    int64_t tiebreaker = 0;
  };
  // Calls `visit` with the last entry of each rollout before `before` that is running or ended
  // after `since`, newest first, until `visit` returns false. Empty `pools` means all pools.
  virtual absl::Status ReadRollouts(
      const std::vector<KnownObject>& pools, RolloutCursor before, absl::Time since,
      const std::function<bool(RolloutCursor, const LogEntry&)>& visit) const = 0;

  // Calls `visit` with each wait that has an ID below `before` and ended from `since` up to
  // `until`, newest first, until `visit` returns false.
  virtual absl::Status ReadWaits(int64_t before, absl::Time since, absl::Time until,
                                 const std::function<bool(v1::FinishedWait&)>& visit) const = 0;

  // Returns up to `limit` waits with an ID above `after`, oldest first. With replicas, a wait may
  // appear shortly after one with a higher ID.
  virtual absl::StatusOr<std::vector<v1::FinishedWait>> ReadWaitsAfter(int64_t after,
                                                                       int limit) const = 0;

  // Calls `on_entry` with each gap of any source that overlaps the range, even if it is still open.
  virtual absl::Status ReadGaps(absl::Time from, absl::Time to,
                                const std::function<void(LogEntry)>& on_entry) const = 0;

  // Calls `on_entry` with the last verdict of each object that exists.
  virtual absl::Status ReadLastVerdicts(const std::function<void(LogEntry)>& on_entry) const = 0;
};

}  // namespace rollcall
