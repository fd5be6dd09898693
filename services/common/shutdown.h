#pragma once

#include <absl/time/time.h>

namespace rollcall {

// Lets a long-running command end cleanly on SIGTERM or SIGINT. Make one before any thread starts.
class Shutdown {
 public:
  Shutdown();

  // Returns true as soon as the command should end, or false after `timeout`.
  bool Await(absl::Duration timeout = absl::InfiniteDuration());

  // Asks for the end, from any thread.
  static void Request();

 private:
  bool requested_ = false;
};

}  // namespace rollcall
