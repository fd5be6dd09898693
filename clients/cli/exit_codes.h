#pragma once

// The only place where states and errors become exit codes.

#include <absl/status/statusor.h>

#include "rollcall/v1/verdict.pb.h"

namespace rollcall::cli {

inline constexpr int kExitReady = 0;
inline constexpr int kExitNotReady = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitCannotTell = 3;
inline constexpr int kExitFailedFast = 4;

inline constexpr const char* kExitCodes =
    "Exit codes: 0 ready, 1 not ready, 2 bad usage or input, 3 cannot tell, 4 stopped by "
    "--fail-fast or --change-within.";

inline int ExitCodeOf(v1::State state) {
  if (state == v1::READY) return kExitReady;
  const bool known = state == v1::PROGRESSING || state == v1::HELD || state == v1::STALLED;
  return known ? kExitNotReady : kExitCannotTell;
}

inline int ExitCodeOf(const absl::Status& error) {
  return absl::IsInvalidArgument(error) ? kExitBadInput : kExitCannotTell;
}

// For the result of opening a database that the user named. One that is missing, damaged, in use or
// from a newer release is bad input, since running the command again cannot help. A full disk or an
// unreachable server is not.
inline absl::Status AsInputError(const absl::Status& status) {
  const bool bad_input =
      absl::IsNotFound(status) || absl::IsDataLoss(status) || absl::IsFailedPrecondition(status);
  return bad_input ? absl::InvalidArgumentError(status.message()) : status;
}
template <typename Value>
absl::StatusOr<Value> AsInputError(absl::StatusOr<Value> result) {
  if (!result.ok()) return AsInputError(result.status());
  return result;
}

}  // namespace rollcall::cli
