#pragma once

// Lightweight collectors and waiters, so that one process can run thousands.

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "rollcall/v1/fleet.pb.h"
#include "rollcall/v1/sync.pb.h"

namespace rollcall::bench {

// One Sync stream and connection for each source. Each sends heartbeats, and answers confirmation
// rounds immediately.
class FakeCollectors {
 public:
  static constexpr int kWaves = 5;

  // Source N is named "sN", has the label wave=N%kWaves, and connects to `addresses[N % size]`.
  // Returns once every stream has received its Welcome.
  FakeCollectors(const std::vector<std::string>& addresses, int sources,
                 const std::string& run = "first");
  ~FakeCollectors();

  // Batches of up to 1,000 deltas, without their numbers.
  using Batches = std::vector<std::string>;
  // A snapshot ends with an inventory of each kind.
  static Batches Encode(const std::vector<v1::Record>& records, bool is_snapshot = false);

  // Queues batches for the next Send().
  void Prepare(int source, const Batches& batches);
  void Prepare(int source, const std::vector<v1::Record>& records) {
    Prepare(source, Encode(records));
  }
  void Send();
  // Returns once all that was sent has been acknowledged.
  void Await() const;

  int64_t rounds() const;

 private:
  class FakeCollector;
  std::vector<std::unique_ptr<FakeCollector>> collectors_;
  std::jthread heartbeat_thread_;
};

// Open WaitForReady calls, 100 on each connection.
class Waiters {
 public:
  // Returns once each has had its first message.
  Waiters(const std::string& address, const std::vector<v1::WaitForReadyRequest>& requests);
  ~Waiters();

  int ready() const { return ready_; }

 private:
  class Call;
  std::vector<std::unique_ptr<Call>> calls_;
  std::atomic<int> begun_ = 0;
  std::atomic<int> ready_ = 0;
};

}  // namespace rollcall::bench
