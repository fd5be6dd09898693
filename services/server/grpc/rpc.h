#pragma once

// Code shared by the gRPC adapters. Include it only from this directory.

#include <list>
#include <memory>
#include <optional>

#include <absl/synchronization/mutex.h>
#include <grpcpp/impl/codegen/service_type.h>
#include <grpcpp/support/status.h>

#include "services/common/text.h"
#include "services/engine/service.h"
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

// A reactor that any thread may write to or finish at any time. It keeps itself alive until gRPC
// calls OnDone(). Calls from other owners after that have no effect.
template <typename Reactor, typename Message>
class Stream : public Reactor {
 public:
  void OnWriteDone(bool ok) override {
    {
      absl::MutexLock lock(&mutex_);
      queue_.pop_front();
      if (!ok) {
        queue_.clear();
        if (!status_) status_ = grpc::Status::CANCELLED;
      }
      if (!queue_.empty()) return this->StartWrite(&queue_.front());
      if (status_) return this->Finish(*status_);
    }
    OnDrained();
  }
  void OnCancel() override { FinishWith(absl::CancelledError()); }
  void OnDone() override {
    OnEnded();
    self_.reset();
  }

 protected:
  // Returns whether the caller is authorized. The stream ends if it is not, or if its access is
  // later revoked.
  bool Open(const std::shared_ptr<Stream>& self, Authorizer& authorizer,
            const absl::StatusOr<Caller>& caller) {
    self_ = self;
    if (caller.ok()) {
      authorizer.WatchRevocation(*caller, self,
                                 [this](const absl::Status& status) { FinishWith(status); });
    } else {
      FinishWith(caller.status());
    }
    return caller.ok();
  }

  // If `supersedes` is set, drops the queued messages that are not yet being written, so that a
  // slow client gets the latest state and the queue does not grow.
  void Write(Message message, bool supersedes = false) {
    absl::MutexLock lock(&mutex_);
    if (status_) return;
    if (supersedes && queue_.size() > 1) queue_.resize(1);
    if (queue_.size() >= kMaxQueueLength) {
      queue_.resize(1);
      status_ =
          ToGrpc(absl::ResourceExhaustedError("the client is not reading the stream fast enough"));
      return;
    }
    queue_.push_back(std::move(message));
    if (queue_.size() == 1) this->StartWrite(&queue_.front());
  }

  // Finishes the stream after the queued messages are written. Only the first call has any effect.
  void FinishWith(const absl::Status& status) {
    absl::MutexLock lock(&mutex_);
    if (status_) return;
    status_ = ToGrpc(status);
    if (queue_.empty()) this->Finish(*status_);
  }

  // Runs `action`, unless the stream has been finished, and returns whether it did.
  template <typename Action>
  bool IfOpen(const Action& action) {
    absl::MutexLock lock(&mutex_);
    if (!status_) action();
    return !status_;
  }

  // Called when every queued message has been written.
  virtual void OnDrained() {}
  // Called once, when gRPC is done with the call.
  virtual void OnEnded() {}

 private:
  static constexpr size_t kMaxQueueLength = 1000;

  absl::Mutex mutex_;
  // The front message is being written. A list allocates nothing while empty, as it usually is.
  std::list<Message> queue_ ABSL_GUARDED_BY(mutex_);
  std::optional<grpc::Status> status_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<Stream> self_;
};

}  // namespace rollcall
