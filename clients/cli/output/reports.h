#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "rollcall/v1/fleet.pb.h"

namespace rollcall::cli {

// A wait that has ended, for a pipeline's own pages. Text from clusters stays text in both forms.
struct WaitReport {
  std::string question;
  absl::StatusOr<v1::WaitForReadyResponse> last;
  absl::Duration took;
};

// A test case for each verdict, and one for the wait as a whole if they do not account for it.
// UNKNOWN is an error, and any other unready state a failure.
std::string AsJunit(const WaitReport& report);

// In GitHub's dialect.
std::string AsMarkdown(const WaitReport& report);

}  // namespace rollcall::cli
