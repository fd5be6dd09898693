#include "clients/local/stepped_stream.h"

namespace rollcall {

class SteppedStream::Peer final : public CollectorPeer {
 public:
  void Send(v1::SyncResponse response) override { inbox.push_back(std::move(response)); }
  void Close(absl::Status reason) override { status = std::move(reason); }

  std::vector<v1::SyncResponse> inbox;
  absl::Status status;
};

SteppedStream::SteppedStream(Collector& collector, Engine& engine, const std::string& identity)
    : collector_(collector), engine_(engine), peer_(std::make_shared<Peer>()) {
  engine_.collectors().Receive(peer_, collector_.Connect(identity));
}

SteppedStream::~SteppedStream() {
  collector_.Disconnect();
  engine_.collectors().Disconnect(peer_);
}

const absl::Status& SteppedStream::status() const { return peer_->status; }

void SteppedStream::RunUntilIdle() {
  for (bool busy = true; busy;) {
    for (const v1::SyncResponse& response : std::exchange(peer_->inbox, {}))
      collector_.Handle(response);
    collector_.RunRound(absl::ZeroDuration());
    while (std::optional<v1::SyncRequest> request = collector_.Next(absl::ZeroDuration())) {
      engine_.collectors().Receive(peer_, *std::move(request));
    }
    busy = engine_.Step() <= absl::ZeroDuration() || !peer_->inbox.empty();
  }
}

}  // namespace rollcall
