#pragma once

#include <deque>
#include <optional>

#include <absl/time/time.h>

#include "rollcall/v1/sync.pb.h"

namespace rollcall {

// The ordered queue of what a collector has to send, and of the batches not yet acknowledged.
// Deltas gather into a batch for as long as earlier ones are in flight, so a quiet source is prompt
// and a busy one is efficient. Not thread-safe.
class SendQueue {
 public:
  // With `new_batch`, it begins a new batch.
  void Add(v1::Delta delta, bool new_batch = false);
  // Puts deltas ahead of all that is unsent. They do not count in bytes().
  void AddFirst(std::vector<v1::Delta> deltas);
  // Queues a heartbeat or a confirmation behind the deltas so far. `now` is a monotonic reading.
  void AddReport(v1::SyncRequest report, absl::Duration now);

  bool HasNext() const;
  // The ages in a report include the time that it has waited here.
  std::optional<v1::SyncRequest> Next(absl::Duration now);
  void Acknowledge(int64_t number);

  // Prepares for a new stream on which the service has stored up to batch `number`. Returns false
  // if the batch after that is no longer here: all is then dropped, and numbering goes on from
  // there.
  bool Resume(int64_t number);
  void DropUnsentDeltas();
  // Forgets every batch, sent or not, as if the service had `number` of them.
  void Restart(int64_t number);

  bool HasReport() const;
  // The size of the unsent deltas, and when the first was observed.
  size_t bytes() const { return bytes_; }
  std::optional<absl::Time> Oldest() const;

 private:
  // A report, or else a batch. That is kept encoded, in a quarter of the memory.
  struct Item {
    std::optional<v1::SyncRequest> report;
    absl::Duration queued_at;
    std::string batch;
    int deltas = 0;
    absl::Time first_observed;
    bool counted = true;
  };
  static size_t Append(std::deque<Item>& items, v1::Delta delta, bool counted,
                       bool new_batch = false);
  v1::SyncRequest NextUnacknowledged();
  int64_t last_acknowledged() const { return last_number_ - std::ssize(unacknowledged_); }

  std::deque<Item> unsent_;
  std::deque<std::string> unacknowledged_;
  size_t in_flight_ = 0;  // How many of those have been sent on this stream.
  int64_t last_number_ = 0;
  size_t bytes_ = 0;
};

}  // namespace rollcall
