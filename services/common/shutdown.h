#pragma once

#include <absl/time/time.h>

namespace rollcall {

// Lets a long-running command exit cleanly on SIGTERM or SIGINT. Construct it before any thread
// starts.
class Shutdown {
 public:
  Shutdown();

  // Returns true as soon as shutdown is requested, or false after `timeout`.
  bool Await(absl::Duration timeout = absl::InfiniteDuration());

  // Requests shutdown. Any thread may call it.
  static void Request();

 private:
  bool requested_ = false;
};

}  // namespace rollcall
