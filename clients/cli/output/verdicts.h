#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/cli/output/console.h"
#include "rollcall/v1/fleet.pb.h"

namespace rollcall::cli {

// Formats verdicts as human-readable text. All text that came from a cluster is made printable.

// "machinedeployment/workers in prod".
std::string Title(const v1::ObjectRef& object, bool with_source);

// Joins the `parts` that are not empty.
std::string JoinPresent(std::vector<std::string> parts, absl::string_view separator);

// "2/4": machines that are up to date and ready, out of those desired. Empty if no machines exist
// or are desired.
std::string Fraction(const v1::Counts& counts);

// "v1.31.4 → v1.32.1" while the versions differ. Otherwise the single version, or empty if
// `only_if_changing`.
std::string VersionChange(const v1::Versions& versions, bool only_if_changing);

// "machinedeployment/workers in prod: PROGRESSING, 2/4 up to date and ready, v1.31.4 → v1.32.1".
std::string Headline(const v1::Verdict& verdict, bool with_source, absl::Time now,
                     const Style& style);

// "about 4 to 7 min left". Empty if the estimate is unset or in the past.
std::string TimeLeft(const v1::Estimate& estimate, absl::Time now);

// Clears the estimates, so that a new estimate alone does not count as a change.
v1::WaitForReadyResponse WithoutEstimates(v1::WaitForReadyResponse response);

// True if the verdicts come from more than one source, so that names must include the source.
bool SpansSources(const google::protobuf::RepeatedPtrField<v1::Verdict>& verdicts);

// "PROGRESSING  2/4 up to date and ready   v1.31.4 → v1.32.1   machine a is draining", with no
// newline. It includes the first blocker, unless that is a routine step of a rollout and `steps` is
// kHidden.
enum class RoutineSteps { kShown, kHidden };
std::string ProgressLine(const v1::WaitForReadyResponse& response, RoutineSteps steps,
                         const Style& style);

// Each reason with its quoted messages and its hint, on lines that begin with `indent`.
std::string RenderReasons(const google::protobuf::RepeatedPtrField<v1::Reason>& reasons,
                          const std::string& indent, absl::Time now, const Style& style);

// The reasons, indented, under the names of their targets if there are several.
std::string Explanation(const v1::WaitForReadyResponse& response, absl::Time now,
                        const Style& style);

// The outcome of a wait, with its explanation. `timeout_text` is printed for OUTCOME_TIMED_OUT.
std::string FormatWaitResult(const v1::WaitForReadyResponse& response,
                             absl::string_view timeout_text, const Style& style);

// Each verdict in full, with its machines.
std::string FormatVerdicts(const v1::GetVerdictResponse& response, const Style& style);

// "BLOCKED", "CLEAR" or "UNKNOWN".
std::string PreflightState(v1::State state);
// "nodegroup/web: BLOCKED, 2 blockers, 1 warning".
std::string PreflightHeadline(const v1::Verdict& verdict, bool with_source, const Style& style);
// Each target with its findings.
std::string FormatPreflight(const v1::WaitForReadyResponse& response, const Style& style);

// Since when the verdict has had its state or, if that was not observed, its first blocker.
std::optional<absl::Time> StateSince(const v1::Verdict& verdict);

// Lists the worst first.
std::string PoolTable(const v1::ListPoolsResponse& response, const Style& style);

}  // namespace rollcall::cli
