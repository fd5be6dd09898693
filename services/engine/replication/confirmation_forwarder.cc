#include "services/engine/replication/confirmation_forwarder.h"

#include "services/common/status_macros.h"
#include "services/engine/waits/round_scopes.h"

namespace rollcall {

class ConfirmationForwarder::RemoteCollector final : public CollectorPeer {
 public:
  RemoteCollector(Replication::PeerMessage envelope, int64_t fencing_token,
                  std::vector<Replication::PeerMessage>& unsent)
      : envelope_(std::move(envelope)), fencing_token_(fencing_token), unsent_(unsent) {}

  int64_t fencing_token() const { return fencing_token_; }
  void Send(v1::SyncResponse response) override {
    unsent_.emplace_back(envelope_).request = response.confirm();
  }
  void Close(absl::Status /*status*/) override {}

 private:
  Replication::PeerMessage envelope_;
  int64_t fencing_token_;
  std::vector<Replication::PeerMessage>& unsent_;
};

Ingest::Peer ConfirmationForwarder::PeerFor(const std::string& source) {
  const Replication::Lease lease = replication_.LeaseOn(source);
  if (lease.mine || !lease.connected) {
    remotes_.erase(source);
    return nullptr;
  }
  std::shared_ptr<RemoteCollector>& remote = remotes_[source];
  if (remote == nullptr || remote->fencing_token() != lease.fencing_token)
    remote = std::make_shared<RemoteCollector>(Replication::PeerMessage{lease.holder, source},
                                               lease.fencing_token, unsent_);
  return remote;
}

void ConfirmationForwarder::Receive(Replication::PeerMessage message) {
  if (message.is_answer) return rounds_.Finish(message.source, message.answer);
  std::set<Scope> scopes = ScopesOf(message.request);
  requests_.push_back({std::move(message), std::move(scopes), rounds_.last_begun()});
}

absl::Status ConfirmationForwarder::Advance() {
  std::erase_if(requests_, [this](Request& request) {
    Replication::PeerMessage& message = request.message;
    // The requester will see that the lease has moved, and retry with the new holder.
    if (!replication_.LeaseOn(message.source).mine) return true;
    const Rounds::Answer answer = rounds_.Require(message.source, request.scopes, request.after);
    if (answer.status == Rounds::Answer::kPending) return false;
    message.is_answer = true;
    message.answer.set_round(message.request.round());
    message.answer.set_problem(answer.problem);
    unsent_.push_back(std::move(message));
    return true;
  });
  for (const Replication::PeerMessage& message : std::exchange(unsent_, {}))
    RETURN_IF_ERROR(replication_.Send(message));
  return absl::OkStatus();
}

void ConfirmationForwarder::Reset() {
  remotes_.clear();
  unsent_.clear();
  requests_.clear();
}

}  // namespace rollcall
