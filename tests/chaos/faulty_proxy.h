#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "rollcall/v1/sync.pb.h"

namespace rollcall::testing {

// Stands between one collector and the service, and notes what the service acknowledges. Any thread
// may call any method.
class FaultyProxy {
 public:
  // Without `confirms`, it answers confirmation rounds itself, and the collector reads nothing.
  FaultyProxy(const std::string& service, bool confirms);
  ~FaultyProxy();

  std::string address() const;

  void Cut();
  // Holds the messages of both directions for this long.
  void Delay(absl::Duration duration);
  // After the next batch, sends the last few of its stream again.
  void Duplicate();
  // From now on, shifts every time that the collector has read from its clock.
  void Skew(absl::Duration offset);

  int duplicated() const;
  std::vector<v1::Delta> Acknowledged() const;

 private:
  class Relay;
  std::unique_ptr<Relay> relay_;
};

}  // namespace rollcall::testing
