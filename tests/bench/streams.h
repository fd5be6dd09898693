#pragma once

// Thousands of collectors and waiters in one process, at little cost of their own.

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "rollcall/v1/fleet.pb.h"
#include "rollcall/v1/sync.pb.h"

namespace rollcall::bench {

// One Sync stream and connection for each source. They send heartbeats, and answer rounds at once.
class Feeders {
 public:
  // Source N is "sN", and connects to address N modulo their number. Returns once all are welcome.
  Feeders(const std::vector<std::string>& addresses, int sources, const std::string& run = "first");
  ~Feeders();

  // Batches of up to 1,000 deltas, without their numbers.
  using Batches = std::vector<std::string>;
  // A snapshot ends with an inventory of each kind.
  static Batches Encode(const std::vector<v1::Record>& records, bool is_snapshot = false);

  // Send() will send these.
  void Prepare(int source, const Batches& batches);
  void Prepare(int source, const std::vector<v1::Record>& records) {
    Prepare(source, Encode(records));
  }
  void Send();
  // Returns once all that was sent has been acknowledged.
  void Await() const;

  int64_t rounds() const;

 private:
  class Feeder;
  std::vector<std::unique_ptr<Feeder>> feeders_;
  std::jthread heart_;
};

// Open calls of WaitForReady, a hundred to a connection.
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
