// Implements CollectorService as an adapter between gRPC and the engine.

#include "rollcall/v1/collector_service.grpc.pb.h"
#include "services/server/grpc/rpc.h"

namespace rollcall {
namespace {

using RawService = v1::CollectorService::WithRawCallbackMethod_Sync<v1::CollectorService::Service>;

// Messages stay serialized until the engine handles them. One parsed batch queued for each of a
// thousand collectors would take gigabytes.
class SyncStream final : public Stream, public CollectorPeer {
 public:
  explicit SyncStream(Service& service) : service_(service) {}

  // The next read starts only after the engine has handled this message. Flow control therefore
  // throttles a collector that sends too fast, collectors are served fairly, and each one's
  // messages stay in order.
  void OnReadDone(bool ok) override {
    if (!ok) return FinishWith(absl::OkStatus());
    service_.PostMessage(request_size(),
                         [self = Shared(this)](Engine& engine) { self->Deliver(engine); });
  }

  void Send(v1::SyncResponse response) override { Write(response); }
  void Close(absl::Status status) override { FinishWith(status); }

 private:
  void Deliver(Engine& engine) {
    if (ended_) return;
    v1::SyncRequest request;
    if (const absl::Status status = TakeRequest(kSyncLimits, request); !status.ok())
      return FinishWith(status);
    if (request.has_hello()) {
      if (const absl::Status status = caller().CheckCanWrite(request.hello().source());
          !status.ok())
        return FinishWith(status);
    }
    engine.collectors().Receive(Shared(this), std::move(request));
    Read();
  }

  void OnEnded() override {
    service_.Post(
        [self = Shared(this)](Engine& engine) {
          self->ended_ = true;
          engine.collectors().Disconnect(self);
        },
        Service::When::kEvenIfLoading);
  }

  Service& service_;

  bool ended_ = false;  // Accessed only on the engine thread.
};

class CollectorRpc final : public RawService {
 public:
  CollectorRpc(rollcall::Service& service, Authorizer& authorizer)
      : service_(service), authorizer_(authorizer) {}

  Reactor* Sync(grpc::CallbackServerContext* context) override {
    const auto stream = std::make_shared<SyncStream>(service_);
    stream->Open(authorizer_,
                 authorizer_.Authorize(CredentialsOf(*context), {Grant::Role::kCollector}));
    return stream.get();
  }

 private:
  rollcall::Service& service_;
  Authorizer& authorizer_;
};

}  // namespace

std::unique_ptr<grpc::Service> NewCollectorRpc(Service& service, Authorizer& authorizer) {
  return std::make_unique<CollectorRpc>(service, authorizer);
}

}  // namespace rollcall
