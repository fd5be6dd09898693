#include "services/engine/replication/confirmation_forwarder.h"

#include "services/common/status_macros.h"

namespace rollcall {

class Relay::Remote final : public CollectorPeer {
 public:
  Remote(Replication::Letter envelope, int64_t claim, std::vector<Replication::Letter>& unsent)
      : envelope_(std::move(envelope)), claim_(claim), unsent_(unsent) {}

  int64_t claim() const { return claim_; }
  void Send(v1::SyncResponse response) override {
    unsent_.emplace_back(envelope_).request = response.confirm();
  }
  void Close(absl::Status /*status*/) override {}

 private:
  Replication::Letter envelope_;
  int64_t claim_;
  std::vector<Replication::Letter>& unsent_;
};

Ingest::Peer Relay::PeerFor(const std::string& source) {
  const Replication::Hold hold = replication_.HoldOn(source);
  if (hold.mine || !hold.connected) {
    remotes_.erase(source);
    return nullptr;
  }
  std::shared_ptr<Remote>& remote = remotes_[source];
  if (remote == nullptr || remote->claim() != hold.claim)
    remote =
        std::make_shared<Remote>(Replication::Letter{hold.holder, source}, hold.claim, unsent_);
  return remote;
}

void Relay::Receive(Replication::Letter letter) {
  if (letter.is_answer) return rounds_.Finish(letter.source, letter.answer);
  std::set<Scope> scopes;
  for (const v1::Scope& scope : letter.request.scopes())
    scopes.insert({scope.group(), scope.kind(), scope.namespace_()});
  requests_.push_back({std::move(letter), std::move(scopes), rounds_.last_begun()});
}

absl::Status Relay::Advance() {
  std::erase_if(requests_, [this](Request& request) {
    Replication::Letter& letter = request.letter;
    // Whoever asked will see that the source has moved, and ask there.
    if (!replication_.HoldOn(letter.source).mine) return true;
    const Rounds::Answer answer = rounds_.Require(letter.source, request.scopes, request.after);
    if (answer.status == Rounds::Answer::kPending) return false;
    letter.is_answer = true;
    letter.answer.set_round(letter.request.round());
    letter.answer.set_problem(answer.problem);
    unsent_.push_back(std::move(letter));
    return true;
  });
  for (const Replication::Letter& letter : std::exchange(unsent_, {}))
    RETURN_IF_ERROR(replication_.Send(letter));
  return absl::OkStatus();
}

void Relay::Reset() {
  remotes_.clear();
  unsent_.clear();
  requests_.clear();
}

}  // namespace rollcall
