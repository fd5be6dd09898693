#pragma once

#include <functional>
#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "clients/cli/flags/groups.h"
#include "rollcall/v1/fleet.pb.h"

namespace rollcall::cli {

// The result of a wait or a preflight check, for a CI report. Both formats escape text that came
// from a cluster.
struct WaitReport {
  std::string command;
  absl::StatusOr<v1::WaitForReadyResponse> last = absl::UnknownError("not run");
  absl::Duration took = absl::ZeroDuration();
  bool is_preflight = false;
};

// Writes a test case for each verdict, and one for the overall wait if the verdicts do not explain
// its result. UNKNOWN is an error, and any other unready state is a failure.
std::string AsJunit(const WaitReport& report);

// Writes GitHub Flavored Markdown.
std::string AsMarkdown(const WaitReport& report);

// Runs `gate` and writes the reports that `flags` ask for. `report` has the command, and receives
// the outcome. Returns the gate's error, if any.
absl::Status RunWithReports(const ReportFlags& flags,
                            const std::function<absl::StatusOr<v1::WaitForReadyResponse>()>& gate,
                            WaitReport& report);

}  // namespace rollcall::cli
