#pragma once

#include <functional>
#include <memory>
#include <thread>

#include <absl/synchronization/notification.h>

#include "services/collector/collector.h"

namespace rollcall {

// The collector's end of one Sync stream. One thread may write while another reads.
class SyncStream {
 public:
  virtual ~SyncStream() = default;
  // These block, and return false once the stream has ended.
  virtual bool Write(v1::SyncRequest request) = 0;
  virtual bool Read(v1::SyncResponse& response) = 0;
  // The stream's final status. Call once, after Read() has returned false and Write() has returned.
  virtual absl::Status Finish() = 0;
  // Ends the stream. Any thread may call it.
  virtual void Cancel() = 0;
};

// Runs the threads that keep a collector connected. They send, receive and run confirmation rounds,
// and reconnect with jittered backoff whenever the stream ends.
class SyncClient {
 public:
  struct Options {
    std::function<std::unique_ptr<SyncStream>()> dial;
    // Whether to read the source's identity before connecting.
    bool identify = true;
    // Called if the service rejects the collector permanently. There are no retries after that.
    std::function<void(const absl::Status&)> on_refusal;
  };

  SyncClient(Collector& collector, Options options);
  // Stops the collector's feed too.
  ~SyncClient();

 private:
  void KeepConnected();
  // Returns why the stream ended.
  absl::Status RunStream(const std::string& identity, bool& was_welcomed);

  Collector& collector_;
  Options options_;
  absl::Notification stop_;
  absl::Mutex mutex_;
  SyncStream* stream_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::thread stream_thread_;
  std::thread round_thread_;
};

}  // namespace rollcall
