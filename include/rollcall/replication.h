#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rollcall/store.h"
#include "rollcall/v1/sync.pb.h"

namespace rollcall {

// What a store adds when several replicas of the service share it. It belongs to the store, and to
// the thread that writes.
//
// Each source is held by at most one replica. Store::Append fails with ABORTED, storing nothing, if
// a source that it concerns is not held by this one or has changed since this one last read it; the
// hold is then gone. Commits become visible in the order of their revisions.
class Replication {
 public:
  // Who holds a source, as of the last Poll().
  struct Lease {
    bool mine = false;
    bool expired = true;  // Nobody does, or only a replica that has stopped showing signs of life.
    bool connected = false;  // A collector speaks to the holder.
    std::string holder;
    int64_t fencing_token = 0;  // Changes with each Acquire().
  };

  // A request for a confirmation round, or the answer to one. It may get lost.
  struct PeerMessage {
    std::string replica;  // To whom, or from whom.
    std::string source;
    bool is_answer = false;
    v1::ConfirmationRequest request;
    v1::Confirmation answer;
  };

  // All of it is from one moment. `sources` and `messages` come after the entries that precede
  // them, so they are empty while there is `more`.
  struct Updates {
    std::vector<LogEntry> entries;
    bool more = false;
    std::vector<NamedSourceState> sources;
    std::vector<PeerMessage> messages;
  };

  virtual ~Replication() = default;

  // What has been stored since Store::Load, or since the last call. It also shows that this replica
  // lives. After any failure this replica holds nothing. DATA_LOSS if the log is no longer the one
  // that it has been reading, or has been pruned past it.
  virtual absl::StatusOr<Updates> Poll() = 0;

  // Whether the last Append came straight after all that had been read. It then counts as read;
  // otherwise Poll() gives it, in its place.
  virtual bool AppendedInSequence() const = 0;

  // Rises whenever this replica has lost some hold.
  virtual int64_t leases_lost() const = 0;
  virtual Lease LeaseOn(const std::string& source) const = 0;
  virtual void ForEachLease(
      const std::function<void(const std::string&, const Lease&)>& visit) const = 0;

  // Takes the source, fencing whoever had it, or says anew whether a collector is connected. False
  // if the source has changed since this replica last read it, or may have.
  virtual absl::StatusOr<bool> Acquire(const std::string& source, bool connected) = 0;

  virtual absl::Status Send(const PeerMessage& message) = 0;

  // `wake` is called on another thread when Poll() may have news. That is only a hint: it may
  // come for nothing, or not at all. Once this returns, the last function is not called again.
  virtual void OnUpdates(std::function<void()> wake) = 0;
};

}  // namespace rollcall
