#include "clients/cpp/sync_stream.h"

#include "rollcall/v1/collector_service.grpc.pb.h"

namespace rollcall {
namespace {

class GrpcSyncStream final : public SyncStream {
 public:
  explicit GrpcSyncStream(Endpoint& server)
      : server_(server),
        stub_(v1::CollectorService::NewStub(server.OpenChannel(/*for_upload=*/true))) {
    server.AddToken(context_);
    // Otherwise opening the stream would block until connected, with no way to cancel it.
    context_.set_initial_metadata_corked(true);
    stream_ = stub_->Sync(&context_);
  }

  bool Write(v1::SyncRequest request) override { return stream_->Write(request); }
  bool Read(v1::SyncResponse& response) override { return stream_->Read(&response); }
  absl::Status Finish() override { return server_.FromGrpc(stream_->Finish()); }
  void Cancel() override { context_.TryCancel(); }

 private:
  const Endpoint& server_;
  std::unique_ptr<v1::CollectorService::Stub> stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::SyncRequest, v1::SyncResponse>> stream_;
};

}  // namespace

std::unique_ptr<SyncStream> DialSync(Endpoint& server) {
  return std::make_unique<GrpcSyncStream>(server);
}

}  // namespace rollcall
