#pragma once

// Access to tests/data/recordings. A recording is named FOLDER/NAME.

#include <functional>
#include <string>
#include <vector>

#include "rollcall/v1/record.pb.h"
#include "rollcall/v1/verdict.pb.h"
#include "tests/support/snapshot.h"

namespace rollcall::testing {

std::vector<std::string> Recordings(const std::vector<std::string>& folders);

// The ground truth of a recording: its target, and the lines at which the rollout starts and ends.
json TruthOf(const std::string& name);

// Returns the verdict after each line. Objects of the kind `without` are omitted, and `adjust` may
// change the other records.
std::vector<v1::Verdict> Replay(const std::string& name, const std::string& words,
                                const std::string& without = "",
                                const std::function<void(v1::Record&)>& adjust = nullptr);

}  // namespace rollcall::testing
