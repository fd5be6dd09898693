#pragma once

#include <string>
#include <vector>

#include "clients/cli/output/console.h"
#include "rollcall/v1/fleet.pb.h"

namespace rollcall::cli {

// Verdicts as text for people. Everything that came from a cluster is made printable.

// "machinedeployment/workers in prod".
std::string Title(const v1::ObjectRef& object, bool with_source);

// Those of `parts` that are not empty.
std::string JoinPresent(std::vector<std::string> parts, absl::string_view separator);

// "2/4", of those that are up to date and ready; empty where there are no machines to speak of.
std::string Fraction(const v1::Counts& counts);

// "v1.31.4 → v1.32.1" while there is a difference, and otherwise the one version.
std::string VersionChange(const v1::Versions& versions, bool only_if_changing);

// "machinedeployment/workers in prod: PROGRESSING, 2/4 up to date and ready, v1.31.4 → v1.32.1".
std::string Headline(const v1::Verdict& verdict, bool with_source, absl::Time now,
                     const Style& style);

// "about 4 to 7 min left"; empty for an estimate that is unset or has run out.
std::string TimeLeft(const v1::Estimate& estimate, absl::Time now);

// For telling whether there is news: a new estimate alone is none.
v1::WaitForReadyResponse WithoutEstimates(v1::WaitForReadyResponse response);

// Whether names need their source beside them to be told apart.
bool SpansSources(const google::protobuf::RepeatedPtrField<v1::Verdict>& verdicts);

// "PROGRESSING  2/4 up to date and ready   v1.31.4 → v1.32.1   machine a is draining", with no
// newline. The first blocker is part of it, unless it is an ordinary step of a rollout and those
// are left out.
enum class Steps { kShown, kLeftOut };
std::string ProgressLine(const v1::WaitForReadyResponse& response, Steps steps, const Style& style);

// Each reason with its quotes and its hint, on lines that begin with `indent`.
std::string RenderReasons(const google::protobuf::RepeatedPtrField<v1::Reason>& reasons,
                          const std::string& indent, absl::Time now, const Style& style);

// The reasons, indented, under the names of their targets if there are several.
std::string Explanation(const v1::WaitForReadyResponse& response, absl::Time now,
                        const Style& style);

// How a wait ended, with its explanation. `ran_out` words OUTCOME_TIMED_OUT.
std::string Ending(const v1::WaitForReadyResponse& response, absl::string_view ran_out,
                   const Style& style);

// Each verdict in full, with its machines.
std::string Report(const v1::GetVerdictResponse& response, const Style& style);

std::string PoolTable(const v1::ListPoolsResponse& response, const Style& style);

}  // namespace rollcall::cli
