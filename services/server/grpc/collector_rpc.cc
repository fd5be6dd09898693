// Implements CollectorService as an adapter between gRPC and the engine.

#include "rollcall/v1/collector_service.grpc.pb.h"
#include "services/server/grpc/rpc.h"

namespace rollcall {
namespace {

// Messages stay serialized until the engine handles them. One parsed batch queued for each of a
// thousand collectors would take gigabytes.
using SyncReactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;
using RawService = v1::CollectorService::WithRawCallbackMethod_Sync<v1::CollectorService::Service>;

class SyncStream final : public Stream<SyncReactor, grpc::ByteBuffer>,
                         public CollectorPeer,
                         public std::enable_shared_from_this<SyncStream> {
 public:
  explicit SyncStream(Service& service) : service_(service) {}

  void Begin(Authorizer& authorizer, const absl::StatusOr<Caller>& caller) {
    if (!Open(shared_from_this(), authorizer, caller)) return;
    caller_ = *caller;
    IfOpen([this] { StartRead(&request_); });
  }

  // The next read starts only after the engine has handled this message. Flow control therefore
  // throttles a collector that sends too fast, collectors are served fairly, and each one's
  // messages stay in order.
  void OnReadDone(bool ok) override {
    if (!ok) return FinishWith(absl::OkStatus());
    service_.PostMessage(request_.Length(),
                         [self = shared_from_this()](Engine& engine) { self->Deliver(engine); });
  }

  void Send(v1::SyncResponse response) override {
    const grpc::Slice bytes(response.SerializeAsString());
    Write(grpc::ByteBuffer(&bytes, 1));
  }
  void Close(absl::Status status) override { FinishWith(status); }

 private:
  void Deliver(Engine& engine) {
    if (ended_) return;
    v1::SyncRequest request;
    if (!grpc::SerializationTraits<v1::SyncRequest>::Deserialize(&request_, &request).ok())
      return FinishWith(absl::InvalidArgumentError("the message is not a SyncRequest"));
    if (request.has_hello()) {
      if (const absl::Status status = caller_.CheckCanWrite(request.hello().source()); !status.ok())
        return FinishWith(status);
    }
    engine.collectors().Receive(shared_from_this(), std::move(request));
    IfOpen([this] { StartRead(&request_); });
  }

  void OnEnded() override {
    service_.Post([self = shared_from_this()](Engine& engine) {
      self->ended_ = true;
      engine.collectors().Disconnect(self);
    });
  }

  Service& service_;
  Caller caller_;
  grpc::ByteBuffer request_;
  bool ended_ = false;  // Accessed only on the engine thread.
};

class CollectorRpc final : public RawService {
 public:
  CollectorRpc(rollcall::Service& service, Authorizer& authorizer)
      : service_(service), authorizer_(authorizer) {}

  SyncReactor* Sync(grpc::CallbackServerContext* context) override {
    const auto stream = std::make_shared<SyncStream>(service_);
    stream->Begin(authorizer_,
                  authorizer_.Authorize(CredentialsOf(*context), Grant::Role::kCollector));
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
