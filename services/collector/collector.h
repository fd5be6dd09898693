#pragma once

#include <map>
#include <memory>
#include <string>

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include "rollcall/clock.h"
#include "services/collector/feed.h"
#include "services/collector/send_queue.h"

namespace rollcall {

struct CollectorOptions {
  v1::Hello hello;  // The collector fills in `run` and `version`.
  // If the unsent deltas exceed this size, they are dropped and a snapshot is sent instead.
  size_t max_unsent_bytes = size_t{16} << 20U;
  // If set, deltas observed this far apart, or before and after a full list of uids, go in separate
  // batches. The service evaluates a batch as one change.
  std::optional<absl::Duration> max_batch_span;
};

// The collector's side of the Sync protocol, without transport or threads. It turns a feed's
// observations into messages to send, and handles the replies. Thread-safe.
class Collector final : private Observer {
 public:
  // Starts the feed.
  Collector(CollectorOptions options, std::unique_ptr<Feed> feed, const Clock& clock);
  ~Collector() override;

  Feed& feed() { return *feed_; }

  // Adds `fields` to each Hello until the service first answers. Call it before Connect().
  void ExtendFirstHello(v1::Hello fields);
  // Whether the service has replied on the current stream, with either Welcome or Standby.
  bool IsConnected() const;

  // Call when a new stream has been opened. Returns the first message to send on it.
  v1::SyncRequest Connect(const std::string& identity);
  // Makes Next() return at once, until the next Connect().
  void Disconnect();

  // Stops the feed permanently. RunRound() then returns without waiting.
  void Stop();

  void Handle(const v1::SyncResponse& response);

  // The next message to send, waiting up to `wait` for one.
  std::optional<v1::SyncRequest> Next(absl::Duration wait);
  // Runs the latest requested confirmation round, waiting up to `wait` for a request. Returns
  // whether a round was run.
  bool RunRound(absl::Duration wait);

 private:
  // The records of one scope that the service has, or will have once the send queue is empty.
  struct SentRecords {
    v1::Scope scope;
    bool complete = false;  // Whether the scope has been listed in full.
    absl::flat_hash_map<std::string, std::string> records;  // Serialized, by uid.
  };

  void Replace(const v1::Scope& scope, RecordList records, absl::Time now,
               std::optional<absl::Time> gap_since) override;
  void Put(const v1::Scope& scope, v1::Record record, absl::Time now) override;
  void Remove(const v1::Scope& scope, const std::string& uid, absl::Time now) override;
  void Gap(absl::Time since, absl::Time now) override;
  void CoverageChanged() override;

  SentRecords& SentRecordsOf(const v1::Scope& scope) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Queue(v1::Delta delta, absl::Time now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void QueueSnapshot() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void HandleWelcome(const v1::Welcome& welcome) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool HeartbeatIsDue() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  CollectorOptions options_;
  const Clock& clock_;

  mutable absl::Mutex mutex_;
  std::map<std::string, SentRecords> sent_ ABSL_GUARDED_BY(mutex_);
  SendQueue queue_ ABSL_GUARDED_BY(mutex_);
  bool needs_snapshot_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<absl::Time> dropped_since_ ABSL_GUARDED_BY(mutex_);
  absl::Time batch_started_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  v1::Hello first_hello_ ABSL_GUARDED_BY(mutex_);
  std::string epoch_ ABSL_GUARDED_BY(mutex_);

  enum class Phase { kDisconnected, kHelloSent, kStandby, kActive };
  Phase phase_ ABSL_GUARDED_BY(mutex_) = Phase::kDisconnected;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
  int64_t stream_number_ ABSL_GUARDED_BY(mutex_) = 0;
  bool coverage_changed_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Duration next_heartbeat_ ABSL_GUARDED_BY(mutex_);
  std::optional<v1::ConfirmationRequest> pending_round_ ABSL_GUARDED_BY(mutex_);

  std::unique_ptr<Feed> feed_;  // Last, so that its threads end first.
};

}  // namespace rollcall
