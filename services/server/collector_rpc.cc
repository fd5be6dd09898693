// CollectorService, as an adapter between gRPC and Ingest.

#include "rollcall/v1/collector_service.grpc.pb.h"
#include "services/server/rpc.h"

namespace rollcall {
namespace {

using SyncReactor = grpc::ServerBidiReactor<v1::SyncRequest, v1::SyncResponse>;

class SyncStream final : public Stream<SyncReactor, v1::SyncResponse>,
                         public CollectorPeer,
                         public std::enable_shared_from_this<SyncStream> {
 public:
  explicit SyncStream(Service& service) : service_(service) {}

  void Begin(Gatekeeper& gatekeeper, const absl::StatusOr<Caller>& caller) {
    if (!Open(shared_from_this(), gatekeeper, caller)) return;
    caller_ = *caller;
    IfOpen([this] { StartRead(&request_); });
  }

  // The next read begins only when the engine has taken this message, so a collector that floods is
  // held back by flow control, each gets its turn, and its messages cannot overtake each other.
  void OnReadDone(bool ok) override {
    if (!ok) return FinishWith(absl::OkStatus());
    if (request_.has_hello()) {
      if (const absl::Status status = caller_.MayWrite(request_.hello().source()); !status.ok())
        return FinishWith(status);
    }
    const auto hand_in = [self = shared_from_this()](Engine& engine) {
      if (self->ended_) return;
      engine.collectors().Receive(self, std::move(self->request_));
      self->IfOpen([&self] { self->StartRead(&self->request_); });
    };
    if (request_.has_batch()) return service_.PostDeltas(request_.batch().deltas_size(), hand_in);
    service_.Post(hand_in);
  }

  void Send(v1::SyncResponse response) override { Write(std::move(response)); }
  void Close(absl::Status status) override { FinishWith(status); }

 private:
  void OnEnded() override {
    service_.Post([self = shared_from_this()](Engine& engine) {
      self->ended_ = true;
      engine.collectors().Disconnect(self);
    });
  }

  Service& service_;
  Caller caller_;
  v1::SyncRequest request_;
  bool ended_ = false;  // For the engine's thread.
};

class CollectorRpc final : public v1::CollectorService::CallbackService {
 public:
  CollectorRpc(rollcall::Service& service, Gatekeeper& gatekeeper)
      : service_(service), gatekeeper_(gatekeeper) {}

  SyncReactor* Sync(grpc::CallbackServerContext* context) override {
    const auto stream = std::make_shared<SyncStream>(service_);
    stream->Begin(gatekeeper_, gatekeeper_.Admit(ProofOf(*context), Grant::Role::kCollector));
    return stream.get();
  }

 private:
  rollcall::Service& service_;
  Gatekeeper& gatekeeper_;
};

}  // namespace

std::unique_ptr<grpc::Service> NewCollectorRpc(Service& service, Gatekeeper& gatekeeper) {
  return std::make_unique<CollectorRpc>(service, gatekeeper);
}

}  // namespace rollcall
