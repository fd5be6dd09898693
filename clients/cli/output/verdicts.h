#pragma once

#include <string>

#include "clients/cli/output/console.h"
#include "rollcall/v1/fleet.pb.h"

namespace rollcall::cli {

// Verdicts as text for people. Everything that came from a cluster is made printable.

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
