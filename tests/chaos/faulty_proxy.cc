#include "tests/chaos/faulty_proxy.h"

#include <map>
#include <set>
#include <thread>

#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>
#include <grpcpp/grpcpp.h>

#include "clients/cpp/sync_stream.h"
#include "rollcall/v1/collector_service.grpc.pb.h"
#include "tests/support/environment.h"

namespace rollcall::testing {

class FaultyProxy::Relay final : public v1::CollectorService::Service {
 public:
  using Downstream = grpc::ServerReaderWriter<v1::SyncResponse, v1::SyncRequest>;

  grpc::Status Sync(grpc::ServerContext* context, Downstream* collector) override {
    Endpoint endpoint = Must(Endpoint::From({.server = service}));
    Stream stream{.upstream = DialSync(endpoint)};
    {
      absl::MutexLock lock(&mutex);
      open.insert(stream.upstream.get());
    }
    std::thread down([&] {
      for (v1::SyncResponse response; stream.upstream->Read(response);) {
        AwaitDelay();
        if (HandleResponse(stream, response)) collector->Write(response);
      }
      context->TryCancel();
    });
    for (v1::SyncRequest request; collector->Read(&request);) {
      AwaitDelay();
      for (const v1::SyncRequest& message : InjectFaults(stream, request)) stream.Write(message);
    }
    stream.upstream->Cancel();
    down.join();
    stream.upstream->Finish().IgnoreError();
    absl::MutexLock lock(&mutex);
    open.erase(stream.upstream.get());
    return {grpc::UNAVAILABLE, "the connection was cut"};
  }

  std::string service;
  bool confirms = true;
  int port = 0;
  std::unique_ptr<grpc::Server> server;

  absl::Mutex mutex;  // Guards the fields below, and each Stream's batches and coverage.
  std::set<SyncStream*> open;
  absl::Time delayed_until = absl::InfinitePast();
  absl::Duration skew;
  bool duplicate = false;
  int duplicated = 0;
  std::vector<v1::Delta> acknowledged;

 private:
  struct Stream {
    void Write(const v1::SyncRequest& request) {
      absl::MutexLock lock(&writing);
      upstream->Write(request);
    }

    std::unique_ptr<SyncStream> upstream;
    absl::Mutex writing;
    std::vector<v1::SyncRequest> batches;
    size_t acknowledged_batches = 0;
    v1::Coverage coverage;
  };

  void AwaitDelay() {
    mutex.Lock();
    const absl::Time until = delayed_until;
    mutex.Unlock();
    absl::SleepFor(until - absl::Now());
  }

  std::vector<v1::SyncRequest> InjectFaults(Stream& stream, v1::SyncRequest request) {
    absl::MutexLock lock(&mutex);
    if (request.has_heartbeat()) stream.coverage = request.heartbeat();
    if (!request.has_batch()) return {request};
    const int64_t offset = absl::ToInt64Milliseconds(skew);
    for (v1::Delta& delta : *request.mutable_batch()->mutable_deltas()) {
      delta.set_observed(delta.observed() + offset);
      if (delta.has_gap_since()) delta.set_gap_since(delta.gap_since() + offset);
    }
    stream.batches.push_back(request);
    std::vector<v1::SyncRequest> messages = {request};
    if (!std::exchange(duplicate, false)) return messages;
    ++duplicated;
    messages.insert(messages.end(),
                    stream.batches.end() - std::min<int64_t>(5, std::ssize(stream.batches)),
                    stream.batches.end());
    return messages;
  }

  // Records acknowledged deltas. Returns whether to forward the response to the collector.
  bool HandleResponse(Stream& stream, const v1::SyncResponse& response) {
    v1::SyncRequest answer;
    {
      absl::MutexLock lock(&mutex);
      for (; stream.acknowledged_batches < stream.batches.size(); ++stream.acknowledged_batches) {
        const v1::Batch& batch = stream.batches[stream.acknowledged_batches].batch();
        if (batch.number() > response.acknowledgement().batch()) break;
        acknowledged.insert(acknowledged.end(), batch.deltas().begin(), batch.deltas().end());
      }
      if (confirms || !response.has_confirm()) return true;
      answer.mutable_confirmation()->set_round(response.confirm().round());
      *answer.mutable_confirmation()->mutable_coverage() = stream.coverage;
    }
    stream.Write(answer);
    return false;
  }
};

FaultyProxy::FaultyProxy(const std::string& service, bool confirms)
    : relay_(std::make_unique<Relay>()) {
  relay_->service = service;
  relay_->confirms = confirms;
  relay_->server =
      grpc::ServerBuilder()
          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &relay_->port)
          .RegisterService(relay_.get())
          .BuildAndStart();
}

FaultyProxy::~FaultyProxy() { relay_->server->Shutdown(std::chrono::system_clock::now()); }

std::string FaultyProxy::address() const { return "127.0.0.1:" + std::to_string(relay_->port); }

void FaultyProxy::Cut() {
  absl::MutexLock lock(&relay_->mutex);
  for (SyncStream* stream : relay_->open) stream->Cancel();
}

void FaultyProxy::Delay(absl::Duration duration) {
  absl::MutexLock lock(&relay_->mutex);
  relay_->delayed_until = absl::Now() + duration;
}

void FaultyProxy::Duplicate() {
  absl::MutexLock lock(&relay_->mutex);
  relay_->duplicate = true;
}

void FaultyProxy::Skew(absl::Duration offset) {
  absl::MutexLock lock(&relay_->mutex);
  relay_->skew = offset;
}

int FaultyProxy::duplicated() const {
  absl::MutexLock lock(&relay_->mutex);
  return relay_->duplicated;
}

std::vector<v1::Delta> FaultyProxy::Acknowledged() const {
  absl::MutexLock lock(&relay_->mutex);
  return relay_->acknowledged;
}

}  // namespace rollcall::testing
