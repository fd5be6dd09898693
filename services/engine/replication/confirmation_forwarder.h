#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "rollcall/replication.h"
#include "services/engine/waits/rounds.h"

namespace rollcall {

// Carries confirmation rounds between replicas. To this one's Rounds, a source that another holds
// looks like a collector; to the holder, the request looks like one more waiter. The answer is sent
// after the deltas that it vouches for are stored, and read after them too.
class ConfirmationForwarder {
 public:
  ConfirmationForwarder(Replication& replication, Rounds& rounds)
      : replication_(replication), rounds_(rounds) {}

  // Null unless another replica has the source's collector. It is a new one whenever a request that
  // was sent may have been lost.
  Ingest::Peer PeerFor(const std::string& source);

  void Receive(Replication::PeerMessage message);
  // Sends the requests that the peers were given, and the answers that there now are.
  absl::Status Advance();
  void Reset();

 private:
  class Remote;
  struct Request {
    Replication::PeerMessage message;
    std::set<Scope> scopes;
    Rounds::Number after = 0;
  };

  Replication& replication_;
  Rounds& rounds_;
  std::map<std::string, std::shared_ptr<Remote>> remotes_;
  std::vector<Replication::PeerMessage> unsent_;
  std::vector<Request> requests_;
};

}  // namespace rollcall
