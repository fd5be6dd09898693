#pragma once

#include <atomic>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace rollcall {

struct Command {
  std::vector<std::string> arguments;    // The first is looked up in PATH. No shell is involved.
  std::vector<std::string> environment;  // "NAME=value", on top of this process's own.
  absl::Duration timeout = absl::Minutes(1);
  // The child inherits standard input and standard error, so that it can prompt the user to log in.
  bool interactive = false;
  // Copy the child's standard error to ours as it arrives. It may show a login link or a code.
  bool shows_errors = false;
  const std::atomic<bool>* cancelled = nullptr;  // Kills the child once it is true.
};

bool IsInPath(const std::string& program);

// Runs a credential helper and returns its standard output, which no error ever quotes.
// NOT_FOUND if there is no such program; any other failure is UNAUTHENTICATED.
absl::StatusOr<std::string> RunCommand(const Command& command);

}  // namespace rollcall
