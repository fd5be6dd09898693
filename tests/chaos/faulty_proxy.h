#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "rollcall/v1/sync.pb.h"

namespace rollcall::testing {

// A proxy between one collector and the service, which injects faults and records the deltas that
// the service acknowledges. Any thread may call any method.
class FaultyProxy {
 public:
  // If `confirms` is false, the proxy answers confirmation rounds itself, so the collector does not
  // list again.
  FaultyProxy(const std::string& service, bool confirms);
  ~FaultyProxy();

  std::string address() const;

  void Cut();
  // Delays messages in both directions for `duration`.
  void Delay(absl::Duration duration);
  // After the next batch, resends the last few batches of the stream.
  void Duplicate();
  // Adds `offset` to the timestamps of all later deltas, as if the collector's clock were wrong.
  void Skew(absl::Duration offset);

  int duplicated() const;
  std::vector<v1::Delta> Acknowledged() const;

 private:
  class Relay;
  std::unique_ptr<Relay> relay_;
};

}  // namespace rollcall::testing
