#include "tests/fuzz/targets.h"

#include <gtest/gtest.h>

namespace rollcall::fuzz {
namespace {

TEST(FuzzTargets, AcceptTheirSeedsAndRejectGarbage) {
  for (const auto& [name, target] : Targets()) {
    for (const std::string& seed : SeedsOf(name)) EXPECT_TRUE(target(seed)) << name << ": " << seed;
    EXPECT_FALSE(target("\x01{=(\n")) << name;
  }
}

}  // namespace
}  // namespace rollcall::fuzz
