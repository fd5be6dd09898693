#pragma once

#include <string>

#include "clients/cli/output/console.h"
#include "rollcall/v1/past.pb.h"

namespace rollcall::cli {

// One line for each rollout.
std::string RolloutTable(const v1::ListRolloutsResponse& response, const Style& style);

// One rollout, with a lane for each machine.
std::string RolloutReport(const v1::Rollout& rollout, const Style& style);

}  // namespace rollcall::cli
