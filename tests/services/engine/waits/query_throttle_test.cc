// A large query is evaluated less often while it cannot be READY, and ends no later for that.

#include <absl/strings/str_cat.h>

#include "services/common/times.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Objects = ClusterApiObjects;
using Response = v1::WaitForReadyResponse;

// The pool "small" is the cheapest to evaluate, and has a machine that is not ready.
Objects ManyPools() {
  Objects objects(Objects::kV1beta2);
  objects.AddCluster();
  for (int i = 0; i < 12; ++i) objects.AddDeployment(absl::StrCat("w", i), 20);
  objects.AddDeployment("small", 2);
  objects.MakeProvisioning("small-a-0");
  return objects;
}

class BroadWait : public ::testing::Test {
 protected:
  void Finish(const std::string& pool, const std::string& machine) {
    o.Remove(machine);
    o.AddMachine(pool + "-a", machine);
    simulation.Apply(agent, o);
  }

  Objects o = ManyPools();
  Simulation simulation;
  Simulation::Agent& agent = simulation.Collect("eu", o);
};

TEST_F(BroadWait, PutsOffUpdatesWhileOnePoolStaysUnready) {
  const auto wait = simulation.Wait("md --all");
  o.MakeProvisioning("w3-a-7");
  o.MakeProvisioning("small-a-1");
  simulation.Apply(agent, o);
  EXPECT_THAT(wait->last().DebugString(), Not(HasSubstr("w3-a-7")));
  simulation.Advance(absl::Seconds(1));
  EXPECT_THAT(wait->last().DebugString(), HasSubstr("w3-a-7"));
}

TEST_F(BroadWait, EndsAsSoonAsTheLastPoolFinishesWhicheverThatIs) {
  const auto wait = simulation.Wait("md --all");
  o.MakeProvisioning("w3-a-7");
  simulation.Apply(agent, o);
  Finish("small", "small-a-0");
  EXPECT_FALSE(wait->ended());
  Finish("w3", "w3-a-7");
  EXPECT_TRUE(wait->ready());
}

TEST_F(BroadWait, EndsAsSoonAsTheUnreadyPoolStopsMatching) {
  const auto wait = simulation.Wait("md -l !skip");
  ASSERT_FALSE(wait->ended());
  o["small"]["metadata"]["labels"]["skip"] = "yes";
  simulation.Apply(agent, o);
  EXPECT_TRUE(wait->ready());
}

TEST_F(BroadWait, EndsAsSoonAsTheUnreadyPoolIsDeleted) {
  const auto wait = simulation.Wait("md --all");
  for (const char* name : {"small", "small-a", "small-a-0", "small-a-1"}) o.Remove(name);
  simulation.Apply(agent, o);
  EXPECT_TRUE(wait->ready());
}

TEST_F(BroadWait, FailsFastWithinASecond) {
  const auto wait = simulation.Wait("md --all", [](auto& request) { request.set_fail_fast(true); });
  o.MakeProvisioning("w3-a-7");
  o["w3"]["metadata"]["annotations"]["cluster.x-k8s.io/paused"] = "";
  simulation.Apply(agent, o);
  simulation.Advance(absl::Seconds(1));
  EXPECT_EQ(wait->last().outcome(), Response::OUTCOME_FAILED_FAST);
}

TEST_F(BroadWait, SurvivesTheRemovalOfASourceJustBeforeItsPeriodicRound) {
  Objects finished = o;
  finished.Remove("small-a-0");
  finished.AddMachine("small-a", "small-a-0");
  const Simulation::Agent& other = simulation.Collect("us", finished);
  const auto wait = simulation.Wait("md --all --source *");
  simulation.Advance(absl::Milliseconds(119'800));
  o.MakeProvisioning("w3-a-7");
  simulation.Apply(agent, o);
  simulation.Kill(other);
  ASSERT_EQ(simulation.engine().Forget("us"), absl::OkStatus());
  simulation.Advance(absl::Seconds(1), absl::Milliseconds(200));
  EXPECT_EQ(wait->last().verdicts_size(), 13);
}

TEST_F(BroadWait, OnOneLargeClusterEndsWithinAMomentOfIt) {
  o.AddDeployment("large", 300);
  simulation.Apply(agent, o);
  const auto wait = simulation.Wait("fleetclusters --all");
  o.MakeProvisioning("small-a-1");
  simulation.Apply(agent, o);
  simulation.Advance(absl::Milliseconds(50));
  Finish("small", "small-a-0");
  Finish("small", "small-a-1");
  simulation.Advance(absl::Milliseconds(50));
  EXPECT_TRUE(wait->ready());
}

TEST_F(BroadWait, ANewCallerGetsThePresentResult) {
  const auto first = simulation.Wait("md --all");
  o.MakeProvisioning("w3-a-7");
  simulation.Apply(agent, o);
  const auto second = simulation.Wait("md --all");
  EXPECT_THAT(second->updates.at(0).DebugString(), HasSubstr("w3-a-7"));
}

}  // namespace
}  // namespace rollcall::testing
