#pragma once

// tests/data/recordings, each known as FOLDER/NAME.

#include <string>
#include <vector>

#include "rollcall/v1/verdict.pb.h"
#include "tests/support/snapshot.h"

namespace rollcall::testing {

std::vector<std::string> Recordings(const std::vector<std::string>& folders);

json TruthOf(const std::string& name);

// The verdict after each line, with the objects of one kind left out.
std::vector<v1::Verdict> Replay(const std::string& name, const std::string& words,
                                const std::string& without = "");

}  // namespace rollcall::testing
