#pragma once

#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "rollcall/v1/fleet.pb.h"
#include "services/collector/files/recording.h"
#include "tests/support/cluster_api_objects.h"
#include "tests/support/environment.h"

namespace rollcall::testing {

// Builds a request from command-line arguments, such as "md/workers --version 1.32".
v1::GetVerdictRequest ParseRequest(const std::string& words);
v1::PreflightRequest ParsePreflight(const std::string& words);

Recording ReadText(const std::string& text);

// The result of `rollcall status WORDS -f FILE --now NOW`, for a file that contains `text`.
v1::GetVerdictResponse EvaluateText(const std::string& text, const std::string& words,
                                    absl::Time now = Now());
// The same, for a request that has exactly one verdict.
v1::Verdict VerdictFor(const Snapshot& objects, const std::string& words, absl::Time now = Now());

// The result of `rollcall preflight WORDS -f FILE`, for a request that has exactly one target.
v1::Verdict PreflightFor(const Snapshot& objects, const std::string& words);

// The codes of the blockers and of the warnings, in order.
std::vector<std::string> Blockers(const v1::Verdict& verdict);
std::vector<std::string> Warnings(const v1::Verdict& verdict);
// The message and hint of every reason with this code.
std::string ReasonText(const v1::Verdict& verdict, const std::string& code);

// Matches a verdict in `state` that has a blocker with `code`, or for READY a warning with `code`.
::testing::Matcher<const v1::Verdict&> Is(v1::State state, const std::string& code = "");

}  // namespace rollcall::testing

namespace rollcall::v1 {
void PrintTo(const Verdict& verdict, std::ostream* stream);
void PrintTo(State state, std::ostream* stream);
}  // namespace rollcall::v1
