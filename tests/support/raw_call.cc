#include "tests/support/raw_call.h"

#include <grpcpp/generic/generic_stub.h>

#include "clients/cpp/channel.h"
#include "grpc/health/v1/health.pb.h"
#include "tests/support/environment.h"

namespace rollcall::testing {

struct RawCall::State {
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  }

  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
};

RawCall::RawCall(const ClientOptions& options, const std::string& method)
    : state_(std::make_unique<State>()) {
  Endpoint endpoint = Must(Endpoint::From(options));
  endpoint.AddToken(state_->context);
  state_->stream = grpc::GenericStub(endpoint.OpenChannel())
                       .PrepareCall(&state_->context, "/" + method, &state_->queue);
  state_->stream->StartCall(this);
  state_->Await();
}

RawCall::~RawCall() { state_->context.TryCancel(); }

bool RawCall::Write(const google::protobuf::Message& request, bool last) {
  const grpc::Slice bytes(request.SerializeAsString());
  grpc::WriteOptions options;
  if (last) options.set_last_message();
  state_->stream->Write(grpc::ByteBuffer(&bytes, 1), options, this);
  return state_->Await();
}

bool RawCall::Read(google::protobuf::Message& response) {
  grpc::ByteBuffer buffer;
  state_->stream->Read(&buffer, this);
  grpc::Slice bytes;
  return state_->Await() && buffer.DumpToSingleSlice(&bytes).ok() &&
         response.ParseFromArray(bytes.begin(), static_cast<int>(bytes.size()));
}

absl::Status RawCall::Finish() {
  grpc::Status status;
  state_->stream->Finish(&status, this);
  state_->Await();
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

bool IsServing(const ClientOptions& options) {
  RawCall call(options, "grpc.health.v1.Health/Check");
  call.Write(grpc::health::v1::HealthCheckRequest());
  grpc::health::v1::HealthCheckResponse response;
  if (!call.Read(response)) throw std::runtime_error(call.Finish().ToString());
  return response.status() == grpc::health::v1::HealthCheckResponse::SERVING;
}

}  // namespace rollcall::testing
