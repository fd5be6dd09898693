#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "rollcall/replication.h"
#include "storage/postgres/connection.h"
#include "storage/postgres/listener.h"

namespace rollcall::postgres {

// Replication through a shared PostgreSQL database. Tracks how far this replica has read the log,
// and which replica holds the lease on each source.
class ReplicaCoordinator final : public Replication {
 public:
  // `database` must have Options::snapshots set, and outlive this object. If a replica sends no
  // heartbeat for `lease_duration`, any other may acquire its leases.
  ReplicaCoordinator(const std::string& url, Connection& database, absl::Duration lease_duration);
  // Deregisters this replica, so that others can acquire its leases without waiting for expiry.
  ~ReplicaCoordinator() override;

  // See Store. Load() also sets the position from which Poll() continues.
  absl::StatusOr<Revision> Load(const std::function<void(NamedSourceState)>& on_source,
                                const std::function<void(LogEntry)>& on_entry);
  absl::Status Append(absl::Time now, std::vector<LogEntry>& entries,
                      const std::vector<NamedSourceState>& sources);

  // The next Poll() returns the result, as it does for the other replicas.
  absl::Status RenameSource(const NamedSourceState& from, const NamedSourceState& to);

  bool HasPeers() const override { return true; }
  absl::StatusOr<Updates> Poll() override;
  bool AppendedInSequence() const override { return in_sequence_; }
  int64_t leases_lost() const override { return leases_lost_; }
  Lease LeaseOn(const std::string& source) const override;
  void ForEachLease(
      const std::function<void(const std::string&, const Lease&)>& visit) const override;
  absl::StatusOr<bool> Acquire(const std::string& source, bool connected) override;
  absl::Status Send(const PeerMessage& message) override;
  void OnUpdates(std::function<void()> wake) override { listener_.OnUpdates(std::move(wake)); }

 private:
  struct TrackedSource {
    Lease lease;
    int64_t version = 0;   // The last commit that changed the source.
    bool retired = false;  // Forgotten, or with no state stored yet.
  };
  struct LogPosition {
    Revision revision = 0;
    int64_t stored = 0;  // When that entry was stored, or 0 if it had been pruned.
    int64_t commits = 0;
    int64_t session = 0;  // Connection::sessions() when this position was read.
  };

  absl::Status Heartbeat();
  absl::Status ReceiveMessages();
  // These must run inside a transaction. The first two return the new position.
  absl::StatusOr<LogPosition> ReadUpdates(Updates& updates);
  absl::StatusOr<LogPosition> ReadEnd();
  absl::Status CheckSameLog();
  absl::Status ReadSources(int64_t after, const std::function<void(NamedSourceState)>& on_source);

  // Returns `status`, and releases every lease if it is an error. A write that failed may still
  // take effect, so no lease is certain afterwards.
  absl::Status ReleaseAllOnError(absl::Status status);
  void Release(TrackedSource& tracked);
  // The source's lease, with `expired` and `connected` adjusted for which replicas are alive.
  Lease WithExpiry(const TrackedSource& tracked) const;

  Connection& database_;
  const std::string id_;
  const absl::Duration lease_duration_;
  LogPosition position_;
  bool in_sequence_ = false;
  int64_t leases_lost_ = 0;
  bool failed_ = false;  // A call failed since the last successful Poll(): `sources_` may be stale.
  std::map<std::string, TrackedSource> sources_;
  std::set<std::string> live_replicas_;
  absl::Time next_heartbeat_ = absl::InfinitePast();
  std::vector<PeerMessage> messages_;
  Listener listener_;
};

}  // namespace rollcall::postgres
