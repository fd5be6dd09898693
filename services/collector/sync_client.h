#pragma once

#include <functional>
#include <memory>
#include <thread>

#include <absl/synchronization/notification.h>

#include "services/collector/collector.h"

namespace rollcall {

// One Sync stream, from the collector's end. One thread may write while another reads.
class SyncStream {
 public:
  virtual ~SyncStream() = default;
  // These block, and return false once the stream has ended.
  virtual bool Write(v1::SyncRequest request) = 0;
  virtual bool Read(v1::SyncResponse& response) = 0;
  // Why it ended. Call once, after Read() has returned false and Write() has returned.
  virtual absl::Status Finish() = 0;
  // Ends it, from any thread.
  virtual void Cancel() = 0;
};

// The threads that keep a collector connected: they send, receive and run confirmation rounds, and
// dial again, with jitter, whenever the stream ends.
class SyncClient {
 public:
  struct Options {
    std::function<std::unique_ptr<SyncStream>()> dial;
    // Whether to learn the source's identity before connecting.
    bool identify = true;
    // Called if the service refuses the collector for good, after which nothing more is tried.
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
