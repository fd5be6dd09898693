#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "rollcall/replication.h"
#include "services/engine/waits/rounds.h"

namespace rollcall {

// Forwards confirmation rounds between replicas. On the requesting replica, the lease holder
// appears to Rounds as a collector. On the holder, the request is treated as one more waiter. The
// answer is sent after the deltas that it confirms are stored, and is read after they are applied.
class ConfirmationForwarder {
 public:
  ConfirmationForwarder(Replication& replication, Rounds& rounds)
      : replication_(replication), rounds_(rounds) {}

  // Null unless the source's collector is connected to another replica. Returns a new peer whenever
  // an earlier request may have been lost, so that Rounds sends it again.
  Ingest::Peer PeerFor(const std::string& source);

  void Receive(Replication::PeerMessage message);
  // Sends the queued requests, and the answers that have become available.
  absl::Status Advance();
  void Reset();

 private:
  class RemoteCollector;
  struct Request {
    Replication::PeerMessage message;
    std::set<Scope> scopes;
    Rounds::Number after = 0;
  };

  Replication& replication_;
  Rounds& rounds_;
  std::map<std::string, std::shared_ptr<RemoteCollector>> remotes_;
  std::vector<Replication::PeerMessage> unsent_;
  std::vector<Request> requests_;
};

}  // namespace rollcall
