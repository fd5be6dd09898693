#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "rollcall/v1/fleet.pb.h"

namespace rollcall::cli {

// The result of a wait, for a CI report. Both formats escape text that came from a cluster.
struct WaitReport {
  std::string command;
  absl::StatusOr<v1::WaitForReadyResponse> last;
  absl::Duration took;
};

// Writes a test case for each verdict, and one for the overall wait if the verdicts do not explain
// its result. UNKNOWN is an error, and any other unready state is a failure.
std::string AsJunit(const WaitReport& report);

// Writes GitHub Flavored Markdown.
std::string AsMarkdown(const WaitReport& report);

}  // namespace rollcall::cli
