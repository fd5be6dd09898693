#pragma once

// Code shared by the gRPC adapters. Include it only from this directory.

#include <list>
#include <memory>
#include <optional>

#include <absl/synchronization/mutex.h>
#include <grpcpp/impl/codegen/service_type.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>
#include <grpcpp/support/status.h>

#include "services/common/text.h"
#include "services/engine/service.h"
#include "services/server/grpc/request.h"
#include "services/server/grpc/transport.h"

namespace rollcall {

// `stopping` is set on the engine thread when the server begins to shut down.
std::unique_ptr<grpc::Service> NewFleetRpc(Service& service, Authorizer& authorizer,
                                           size_t max_watches,
                                           std::shared_ptr<const bool> stopping);
std::unique_ptr<grpc::Service> NewCollectorRpc(Service& service, Authorizer& authorizer);

inline absl::Status StoppingError() { return absl::UnavailableError("the service is stopping"); }

// Truncates the message, because it is sent in a header of limited size.
inline grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), Excerpt(status.message(), 1500)};
}

// Every method is served as a stream of bytes in both directions, which on the wire is the same as
// its declared type. For any other type, gRPC reads and parses the request before the caller can be
// authorized.
using Reactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

// A reactor that any thread may write to or finish at any time. It keeps itself alive until gRPC
// calls OnDone(). Calls from other owners after that have no effect.
class Stream : public Reactor, public std::enable_shared_from_this<Stream> {
 public:
  // Reads the first request if the caller is authorized. The stream ends if it is not, or if its
  // access is later revoked.
  void Open(Authorizer& authorizer, const absl::StatusOr<Caller>& caller) {
    self_ = shared_from_this();
    if (!caller.ok()) return FinishWith(caller.status());
    caller_ = *caller;
    authorizer.WatchRevocation(caller_, self_,
                               [this](const absl::Status& status) { FinishWith(status); });
    Read();
  }

  void OnWriteDone(bool ok) override {
    {
      absl::MutexLock lock(&mutex_);
      queue_.pop_front();
      if (!ok) {
        queue_.clear();
        if (!status_) status_ = grpc::Status::CANCELLED;
      }
      if (!queue_.empty()) return StartWrite(&queue_.front());
      if (status_) return Finish(*status_);
    }
    OnDrained();
  }
  void OnCancel() override { FinishWith(absl::CancelledError()); }
  void OnDone() override {
    OnEnded();
    self_.reset();
  }

 protected:
  template <typename Derived>
  std::shared_ptr<Derived> Shared(Derived* self) {
    return {shared_from_this(), self};
  }

  const Caller& caller() const { return caller_; }

  // Starts to read a request. OnReadDone() is called when it has arrived.
  void Read() {
    absl::MutexLock lock(&mutex_);
    if (!status_) StartRead(&request_);
  }
  size_t request_size() const { return request_.Length(); }
  absl::Status TakeRequest(const RequestLimits& limits, google::protobuf::Message& request) {
    grpc::Slice bytes;
    request_.DumpToSingleSlice(&bytes);  // Leaves `bytes` empty if there are none.
    request_.Clear();
    return ParseRequest({bytes.begin(), bytes.end()}, limits, request);
  }

  // If `supersedes` is set, drops the queued messages that are not yet being written, so that a
  // slow client gets the latest state and the queue does not grow.
  void Write(const google::protobuf::Message& message, bool supersedes = false) {
    const grpc::Slice bytes(message.SerializeAsString());
    absl::MutexLock lock(&mutex_);
    if (status_) return;
    if (supersedes && queue_.size() > 1) queue_.resize(1);
    if (queue_.size() >= kMaxQueueLength) {
      queue_.resize(1);
      status_ =
          ToGrpc(absl::ResourceExhaustedError("the client is not reading the stream fast enough"));
      return;
    }
    queue_.emplace_back(&bytes, 1);
    if (queue_.size() == 1) StartWrite(&queue_.front());
  }

  // Finishes the stream after the queued messages are written. Only the first call has any effect.
  void FinishWith(const absl::Status& status) {
    absl::MutexLock lock(&mutex_);
    if (status_) return;
    status_ = ToGrpc(status);
    if (queue_.empty()) Finish(*status_);
  }

  bool IsOpen() {
    absl::MutexLock lock(&mutex_);
    return !status_;
  }
  bool IsWriting() {
    absl::MutexLock lock(&mutex_);
    return !queue_.empty();
  }

  // Called when every queued message has been written.
  virtual void OnDrained() {}
  // Called once, when gRPC is done with the call.
  virtual void OnEnded() {}

 private:
  static constexpr size_t kMaxQueueLength = 1000;

  absl::Mutex mutex_;
  // The front message is being written. A list allocates nothing while empty, as it usually is.
  std::list<grpc::ByteBuffer> queue_ ABSL_GUARDED_BY(mutex_);
  std::optional<grpc::Status> status_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<Stream> self_;
  Caller caller_;
  grpc::ByteBuffer request_;
};

// A stream that takes a single request.
template <typename Request>
class Call : public Stream {
 public:
  void OnReadDone(bool ok) final {
    if (!ok) return FinishWith(absl::InvalidArgumentError("the call has no request"));
    Request request;
    if (const absl::Status status = TakeRequest(kQuestionLimits, request); !status.ok())
      return FinishWith(status);
    request.DiscardUnknownFields();
    OnRequest(std::move(request));
  }

 protected:
  virtual void OnRequest(Request request) = 0;

  template <typename Response>
  void Reply(const absl::StatusOr<Response>& result) {
    if (result.ok()) Write(*result);
    FinishWith(result.status());
  }
};

// Serves WatchPools. Keeps `watch_ref` while the call is open.
std::shared_ptr<Stream> NewWatchCall(Service& service, std::shared_ptr<void> watch_ref,
                                     std::shared_ptr<const bool> stopping);

}  // namespace rollcall
