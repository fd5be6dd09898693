#pragma once

#include <string>

#include "clients/cli/output/console.h"
#include "rollcall/v1/past.pb.h"

namespace rollcall::cli {

// The arguments of the `rollcall wait` that would ask the same.
std::string FormatArguments(const v1::WaitForReadyRequest& request);

// Such as "passed" or "timed out".
std::string OutcomeOf(const v1::FinishedWait& wait);
std::string CallerOf(const v1::FinishedWait& wait);
// Empty if the wait passed.
const v1::Reason& LeadingBlockerOf(const v1::FinishedWait& wait);

// Who asked for what, and what they were told.
std::string FormatWait(const v1::FinishedWait& wait, const Style& style);

}  // namespace rollcall::cli
