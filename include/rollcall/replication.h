#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <absl/strings/cord.h>

#include "rollcall/store.h"
#include "rollcall/v1/sync.pb.h"

namespace rollcall {

// Coordinates the replicas of a service that share one store. Only the thread that writes to the
// store may use it.
//
// At most one replica holds the lease on a source. Store::Append stores nothing and returns
// FencedError() if this replica lacks the lease on a source in the commit, or if the source has
// changed since this replica last read it. The lease is then lost. Commits become visible in
// revision order.
class Replication {
 public:
  // The lease on one source, as of the last Poll().
  struct Lease {
    bool mine = false;
    bool expired = true;     // No replica holds it, or its holder has stopped sending heartbeats.
    bool connected = false;  // A collector is connected to the holder.
    std::string holder;
    int64_t fencing_token = 0;  // Changes with each Acquire().
  };

  // A request for a confirmation round, or the answer to one. Delivery is not guaranteed.
  struct PeerMessage {
    std::string replica;  // The recipient when sending, and the sender when received.
    std::string source;
    bool is_answer = false;
    v1::ConfirmationRequest request;
    v1::Confirmation answer;
  };

  // Read from one snapshot of the store. `sources` and `messages` must be applied after all earlier
  // entries, so they are empty while `more` is set.
  struct Updates {
    std::vector<LogEntry> entries;
    bool more = false;
    std::vector<NamedSourceState> sources;
    std::vector<PeerMessage> messages;
  };

  virtual ~Replication() = default;

  // Whether other replicas may write to the store, and may serve this replica's callers.
  virtual bool HasPeers() const = 0;

  // Returns what was committed since Store::Load or the last call, and sends this replica's
  // heartbeat. After any failure this replica holds no lease. DATA_LOSS if the log was replaced, or
  // was pruned past what this replica has read.
  virtual absl::StatusOr<Updates> Poll() = 0;

  // Whether the last Append directly followed the last entry read. If so, its entries count as
  // read. Otherwise Poll() returns them, in log order.
  virtual bool AppendedInSequence() const = 0;

  // Increases whenever this replica loses a lease.
  virtual int64_t leases_lost() const = 0;
  virtual Lease LeaseOn(const std::string& source) const = 0;
  virtual void ForEachLease(
      const std::function<void(const std::string&, const Lease&)>& visit) const = 0;

  // Takes the lease and fences its previous holder, or updates `connected` on a lease already held.
  // Returns false if the source may have changed since this replica last read it.
  virtual absl::StatusOr<bool> Acquire(const std::string& source, bool connected) = 0;

  virtual absl::Status Send(const PeerMessage& message) = 0;

  // Calls `wake` on another thread when Poll() may have updates. This is a hint: calls may be
  // spurious or missed. Once this returns, the previous callback is never called again.
  virtual void OnUpdates(std::function<void()> wake) = 0;
};

// The error for a write by a replica that has lost its lease on `source`. The store is healthy.
inline absl::Status FencedError(const std::string& source) {
  absl::Status status = absl::AbortedError("this replica has lost its lease on source " + source);
  status.SetPayload("rollcall/fenced", absl::Cord(source));
  return status;
}
inline bool IsFenced(const absl::Status& status) {
  return status.GetPayload("rollcall/fenced").has_value();
}

}  // namespace rollcall
