#include "tests/bench/streams.h"

#include <array>
#include <deque>
#include <map>

#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#include <grpcpp/generic/generic_stub.h>

#include "clients/cpp/channel.h"
#include "services/collector/feed.h"
#include "tests/bench/measure.h"

namespace rollcall::bench {
namespace {

using Stub = grpc::TemplatedGenericStub<grpc::ByteBuffer, grpc::ByteBuffer>;

grpc::ByteBuffer ToBuffer(const google::protobuf::Message& message) {
  const grpc::Slice bytes(message.SerializeAsString());
  return {&bytes, 1};
}

template <typename Message>
Message Decode(const grpc::ByteBuffer& buffer) {
  grpc::Slice bytes;
  Message message;
  if (buffer.DumpToSingleSlice(&bytes).ok())
    message.ParseFromArray(bytes.begin(), static_cast<int>(bytes.size()));
  return message;
}

std::shared_ptr<grpc::ChannelInterface> Dial(const std::string& address) {
  return testing::Must(Endpoint::From({.server = address})).OpenChannel();
}

v1::Coverage FullCoverage() {
  v1::Coverage coverage;
  coverage.set_discovered(true);
  for (const char* kind :
       {"Cluster", "MachineDeployment", "MachineSet", "Machine", "MachinePool"}) {
    v1::ScopeCoverage& entry = *coverage.add_scopes();
    *entry.mutable_scope() = NewScope("cluster.x-k8s.io", kind, "");
    entry.set_status(v1::ScopeCoverage::WATCHING);
  }
  return coverage;
}

// A call that any thread may write to, until it is destroyed.
class Stream : public grpc::ClientBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  void Open(const std::shared_ptr<grpc::ChannelInterface>& channel, const std::string& method,
            const google::protobuf::Message& first, bool is_last) {
    Stub(channel).PrepareBidiStreamingCall(&context_, method, {}, this);
    AddHold();
    Write(ToBuffer(first));
    if (is_last) closes_ = true;
    StartRead(&incoming_);
    StartCall();
  }
  void Close() {
    context_.TryCancel();
    RemoveHold();
  }
  void AwaitEnd() { done_.WaitForNotification(); }
  void Write(const grpc::ByteBuffer& message) {
    absl::MutexLock lock(&mutex_);
    if (broken_) return;
    queue_.push_back(message);
    if (queue_.size() == 1) StartWrite(&queue_.front());
  }

  std::atomic<bool> ended = false;

 private:
  virtual void OnMessage(const grpc::ByteBuffer& message) = 0;

  void OnWriteDone(bool ok) override {
    absl::MutexLock lock(&mutex_);
    queue_.pop_front();
    broken_ = !ok;
    if (ok && !queue_.empty()) StartWrite(&queue_.front());
    if (ok && closes_) StartWritesDone();
  }
  void OnReadDone(bool ok) override {
    ended = !ok;
    if (!ok) return;
    OnMessage(incoming_);
    StartRead(&incoming_);
  }
  void OnDone(const grpc::Status& /*status*/) override { done_.Notify(); }

  grpc::ClientContext context_;
  grpc::ByteBuffer incoming_;
  absl::Mutex mutex_;
  std::deque<grpc::ByteBuffer> queue_;
  bool broken_ = false;
  bool closes_ = false;
  absl::Notification done_;
};

}  // namespace

class FakeCollectors::FakeCollector final : public Stream {
 public:
  void Heartbeat() {
    v1::SyncRequest request;
    *request.mutable_heartbeat() = FullCoverage();
    Write(ToBuffer(request));
  }

  std::vector<grpc::ByteBuffer> prepared;
  int64_t last_batch = 0;
  std::atomic<int64_t> acknowledged = -1;  // -1 until the Welcome arrives.
  std::atomic<int64_t> rounds = 0;

 private:
  void OnMessage(const grpc::ByteBuffer& message) override {
    const auto response = Decode<v1::SyncResponse>(message);
    if (response.has_welcome()) acknowledged = response.welcome().last_batch();
    if (response.has_acknowledgement()) acknowledged = response.acknowledgement().batch();
    if (!response.has_confirm()) return;
    ++rounds;
    v1::SyncRequest answer;
    answer.mutable_confirmation()->set_round(response.confirm().round());
    *answer.mutable_confirmation()->mutable_coverage() = FullCoverage();
    Write(ToBuffer(answer));
  }
};

FakeCollectors::FakeCollectors(const std::vector<std::string>& addresses, int sources,
                               const std::string& run) {
  for (int source = 0; source < sources; ++source) {
    v1::SyncRequest hello;
    hello.mutable_hello()->set_source("s" + std::to_string(source));
    hello.mutable_hello()->set_run(run);
    (*hello.mutable_hello()->mutable_labels())["wave"] = std::to_string(source % kWaves);
    collectors_.emplace_back(std::make_unique<FakeCollector>())
        ->Open(Dial(addresses[source % addresses.size()]), "/rollcall.v1.CollectorService/Sync",
               hello, false);
  }
  for (const auto& collector : collectors_) {
    WaitUntil([&collector] { return collector->acknowledged >= 0; });
    collector->last_batch = collector->acknowledged;
    collector->Heartbeat();
  }
  // Heartbeats are spread over the ten-second interval, as in a real fleet.
  heartbeat_thread_ = std::jthread([this](const std::stop_token& stop) {
    const absl::Time start = absl::Now();
    for (size_t beat = 0; !stop.stop_requested(); absl::SleepFor(absl::Milliseconds(2))) {
      for (; start + absl::Seconds(10) * beat / collectors_.size() < absl::Now(); ++beat)
        collectors_[beat % collectors_.size()]->Heartbeat();
    }
  });
}

FakeCollectors::~FakeCollectors() {
  heartbeat_thread_ = {};
  for (const auto& collector : collectors_) collector->Close();
  for (const auto& collector : collectors_) collector->AwaitEnd();
}

FakeCollectors::Batches FakeCollectors::Encode(const std::vector<v1::Record>& records,
                                               bool is_snapshot) {
  constexpr size_t kBatch = 1000;
  std::vector<v1::SyncRequest> requests((records.size() + kBatch - 1) / kBatch);
  std::map<std::string, v1::Inventory> inventories;
  for (size_t i = 0; i < records.size(); ++i) {
    *requests[i / kBatch].mutable_batch()->add_deltas()->mutable_put() = records[i];
    if (is_snapshot) inventories[records[i].kind()].add_uids(records[i].uid());
  }
  for (auto& [kind, inventory] : inventories) {
    *inventory.mutable_scope() = NewScope("cluster.x-k8s.io", kind, "");
    *requests.back().mutable_batch()->add_deltas()->mutable_inventory() = inventory;
  }
  Batches batches;
  for (const v1::SyncRequest& request : requests) batches.push_back(request.SerializeAsString());
  return batches;
}

void FakeCollectors::Prepare(int source, const Batches& batches) {
  FakeCollector& collector = *collectors_[source];
  for (const std::string& batch : batches) {
    v1::SyncRequest number;
    number.mutable_batch()->set_number(++collector.last_batch);
    // Concatenated protobuf messages parse as one merged message.
    const std::array<grpc::Slice, 2> parts = {number.SerializeAsString(), batch};
    collector.prepared.emplace_back(parts.data(), parts.size());
  }
}

void FakeCollectors::Send() {
  for (const auto& collector : collectors_) {
    for (const grpc::ByteBuffer& batch : std::exchange(collector->prepared, {}))
      collector->Write(batch);
  }
}

void FakeCollectors::Await() const {
  for (const auto& collector : collectors_)
    WaitUntil([&collector] {
      if (collector->ended) throw std::runtime_error("the service has closed a stream");
      return collector->acknowledged == collector->last_batch;
    });
}

int64_t FakeCollectors::rounds() const {
  int64_t sum = 0;
  for (const auto& collector : collectors_) sum += collector->rounds;
  return sum;
}

class Waiters::Call final : public Stream {
 public:
  explicit Call(Waiters& all) : all_(all) {}

 private:
  void OnMessage(const grpc::ByteBuffer& message) override {
    if (!std::exchange(begun_, true)) ++all_.begun_;
    if (Decode<v1::WaitForReadyResponse>(message).outcome() ==
        v1::WaitForReadyResponse::OUTCOME_READY)
      ++all_.ready_;
  }

  Waiters& all_;
  bool begun_ = false;
};

Waiters::Waiters(const std::string& address, const std::vector<v1::WaitForReadyRequest>& requests) {
  std::shared_ptr<grpc::ChannelInterface> channel;
  for (const v1::WaitForReadyRequest& request : requests) {
    if (calls_.size() % 100 == 0) channel = Dial(address);
    calls_.emplace_back(std::make_unique<Call>(*this))
        ->Open(channel, "/rollcall.v1.FleetService/WaitForReady", request, true);
  }
  WaitUntil([this] { return begun_ == std::ssize(calls_); });
}

Waiters::~Waiters() {
  for (const auto& call : calls_) call->Close();
  for (const auto& call : calls_) call->AwaitEnd();
}

}  // namespace rollcall::bench
