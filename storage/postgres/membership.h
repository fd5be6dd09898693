#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "rollcall/replication.h"
#include "storage/postgres/connection.h"
#include "storage/postgres/listener.h"

namespace rollcall::postgres {

// One replica's place among the others: how far it has read, and who holds what.
class Membership final : public Replication {
 public:
  // `database` must give snapshots, and outlive this. A replica that has shown no life for `lease`
  // loses its sources to whoever wants them.
  Membership(const std::string& url, Connection& database, absl::Duration lease);
  // Lets the others take over at once.
  ~Membership() override;

  // See Store. Load() sets the place from which Poll() goes on.
  absl::StatusOr<Revision> Load(const std::function<void(NamedSourceState)>& on_source,
                                const std::function<void(LogEntry)>& on_entry);
  absl::Status Append(absl::Time now, std::vector<LogEntry>& entries,
                      const std::vector<NamedSourceState>& sources);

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
  struct Known {
    Lease lease;
    int64_t version = 0;
    bool retired = false;
  };
  struct Place {
    Revision revision = 0;
    int64_t stored = 0;  // When that entry was; 0 if it had been pruned.
    int64_t commits = 0;
    int64_t session = 0;
  };

  absl::Status Heartbeat();
  absl::Status ReceiveMessages();
  // These run inside one transaction, and give the new place.
  absl::StatusOr<Place> ReadUpdates(Updates& updates);
  absl::StatusOr<Place> ReadEnd();
  absl::Status CheckSameLog();
  absl::Status ReadSources(int64_t after, const std::function<void(NamedSourceState)>& on_source);

  // Passes `status` on. A write that has failed may still take effect, so no hold is sure after
  // one.
  absl::Status ReleaseAllOnError(absl::Status status);
  void Release(Known& known);
  Lease Complete(const Known& known) const;

  Connection& database_;
  const std::string id_;
  const absl::Duration lease_;
  Place place_;
  bool in_sequence_ = false;
  int64_t leases_lost_ = 0;
  bool failed_ = false;  // Since the last Poll(), so what is known of the sources may not be so.
  std::map<std::string, Known> sources_;
  std::set<std::string> live_replicas_;
  absl::Time next_heartbeat_ = absl::InfinitePast();
  std::vector<PeerMessage> messages_;
  Listener listener_;
};

}  // namespace rollcall::postgres
