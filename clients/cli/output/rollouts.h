#pragma once

#include <string>

#include "clients/cli/output/console.h"
#include "rollcall/v1/past.pb.h"

namespace rollcall::cli {

// "TEMPLATE_CHANGE" becomes "template change".
std::string EnumToWords(const std::string& name);

// Parts of a rollout's description.
std::string VersionsOf(const v1::Rollout& rollout);
std::string TimeTaken(const v1::Rollout& rollout);
std::string OutcomeOf(const v1::Rollout& rollout, const Style& style);
std::vector<std::string> DescribeLosses(const v1::Rollout& rollout);  // Largest first.
std::vector<v1::Timeline::StateSpan> StuckSpans(const v1::Timeline& timeline);
std::string FateOf(const v1::Lane& lane);
// Its lines are indented, and the first is empty.
std::string LaneTable(const v1::Timeline& timeline, const Style& style);

// One line for each rollout.
std::string RolloutTable(const v1::ListRolloutsResponse& response, const Style& style);

// One rollout, with a lane for each machine.
std::string RolloutReport(const v1::Rollout& rollout, const Style& style);

}  // namespace rollcall::cli
