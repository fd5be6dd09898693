#pragma once

#include <deque>
#include <optional>

#include <absl/time/time.h>

#include "rollcall/v1/sync.pb.h"

namespace rollcall {

// The ordered queue of a collector's unsent messages and unacknowledged batches. Deltas accumulate
// into a batch while earlier batches are in flight, which gives low latency when the source is idle
// and large batches when it is busy. Not thread-safe.
class SendQueue {
 public:
  // Appends a delta. With `new_batch`, the delta starts a new batch.
  void Add(v1::Delta delta, bool new_batch = false);
  // Inserts deltas before everything that is unsent. They do not count towards bytes().
  void AddFirst(std::vector<v1::Delta> deltas);
  // Queues a report (a heartbeat or a confirmation) after the deltas added so far. `now` is
  // monotonic time.
  void AddReport(v1::SyncRequest report, absl::Duration now);

  bool HasNext() const;
  // The next message to send. The ages in a report include the time that it spent in the queue.
  std::optional<v1::SyncRequest> Next(absl::Duration now);
  void Acknowledge(int64_t number);

  // Prepares for a new stream, given that the service has stored up to batch `number`. Returns
  // false if the next batch is no longer available. Everything is then dropped, and numbering
  // continues after `number`.
  bool Resume(int64_t number);
  void DropUnsentDeltas();
  // Drops every batch, sent or not. Numbering continues after `number`.
  void Restart(int64_t number);

  bool HasReport() const;
  // The size of the unsent deltas, and when the first was observed.
  size_t bytes() const { return bytes_; }
  std::optional<absl::Time> Oldest() const;

 private:
  // Either a report or a batch. A batch is kept serialized, which takes a quarter of the memory.
  struct Item {
    std::optional<v1::SyncRequest> report;
    absl::Duration queued_at;
    std::string batch;
    int deltas = 0;
    absl::Time first_observed;
    bool counted = true;  // Whether it counts towards bytes().
  };
  static size_t Append(std::deque<Item>& items, v1::Delta delta, bool counted,
                       bool new_batch = false);
  v1::SyncRequest NextUnacknowledged();
  int64_t last_acknowledged() const { return last_number_ - std::ssize(unacknowledged_); }

  std::deque<Item> unsent_;
  std::deque<std::string> unacknowledged_;
  size_t in_flight_ = 0;  // How many unacknowledged batches have been sent on this stream.
  int64_t last_number_ = 0;
  size_t bytes_ = 0;
};

}  // namespace rollcall
