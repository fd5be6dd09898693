// After a restart, the engine answers while it loads one source after another.

#include <absl/strings/str_cat.h>

#include "services/engine/waits/requests.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;
using Objects = ClusterApiObjects;

class SilentPeer final : public CollectorPeer {
 public:
  void Send(v1::SyncResponse /*response*/) override {}
  void Close(absl::Status /*status*/) override {}
};

// With no time to spend, each step loads one source.
class Loading : public ::testing::Test {
 protected:
  Loading() {
    o.AddWholeCluster();
    o.AddDeployment("old", 1);
    for (int i = 0; i < 10; ++i) agents.push_back(&simulation.Collect(absl::StrCat("s", i), o));
    for (const char* name : {"old", "old-a", "old-a-0"}) o.Remove(name);
    simulation.Apply(*agents[9], o);
    pools_before = Must(engine().ListPools({})).DebugString();
    for (Simulation::Agent* agent : agents) agent->stream = nullptr;
    simulation.RestartService();
  }

  Engine& engine() { return simulation.engine(); }

  std::shared_ptr<RecordingWaiter> Start(const std::string& words, bool checks_once = false) {
    v1::WaitForReadyRequest request = AsZeroTimeoutWait(ParseRequest(words));
    if (!checks_once) request.clear_timeout();
    auto waiter = std::make_shared<RecordingWaiter>();
    engine().waits().Start(request, waiter);
    engine().Step();
    return waiter;
  }

  void SayHello(int source) {
    engine().collectors().Receive(std::make_shared<SilentPeer>(),
                                  agents[source]->collector->Connect(""));
  }

  Objects o{Objects::kV1beta2};
  Simulation simulation{Now(), {.max_load_time = absl::ZeroDuration()}};
  std::vector<Simulation::Agent*> agents;
  std::string pools_before;
};

TEST_F(Loading, GivesTheSameFleetAsBefore) {
  ASSERT_TRUE(engine().IsLoading());
  const Revision revision = engine().revision();
  simulation.RunUntilIdle();
  ASSERT_FALSE(engine().IsLoading());
  EXPECT_EQ(Must(engine().ListPools({})).DebugString(), pools_before);
  EXPECT_EQ(engine().revision(), revision);
  simulation.Reconnect(*agents[9]);
  EXPECT_NE(simulation.Verdict("md/old --source s9 --for=deleted").object().uid(), "");
}

TEST_F(Loading, BeginsWithTheSourceThatAWaitAsksAbout) {
  SayHello(0);
  SayHello(9);
  const auto wait = Start("md/workers --source s9");
  EXPECT_THAT(wait->verdict(), Is(v1::UNKNOWN, "NOT_LISTED"));
  EXPECT_THAT(ReasonText(wait->verdict(), "NOT_LISTED"), HasSubstr("still loading"));
  EXPECT_EQ(engine().collectors().ActivePeer("s9"), nullptr);

  engine().Step();
  ASSERT_TRUE(engine().IsLoading());
  EXPECT_NE(engine().collectors().ActivePeer("s9"), nullptr);
  EXPECT_EQ(engine().collectors().ActivePeer("s0"), nullptr);
  simulation.Reconnect(*agents[9]);
  EXPECT_TRUE(wait->ready());
  EXPECT_NE(engine().collectors().ActivePeer("s0"), nullptr);
}

TEST_F(Loading, NeverAnswersFromPartOfWhatAQueryMatches) {
  for (const char* words :
       {"md --all", "md --all --source s*", "fleetclusters --all --source s0"}) {
    const auto check = Start(words, /*checks_once=*/true);
    ASSERT_TRUE(engine().IsLoading());
    EXPECT_FALSE(check->ended()) << words;
    EXPECT_THAT(check->verdict(), Is(v1::UNKNOWN, "NOT_LISTED")) << words;
  }
}

TEST_F(Loading, AnObjectThatIsNotLoadedYetIsNotDeleted) {
  const auto wait = Start("md/workers --source s8 --for=deleted");
  simulation.Reconnect(*agents[8]);
  EXPECT_FALSE(wait->ended());
  EXPECT_THAT(wait->verdict(), Is(v1::PROGRESSING, "NOT_DELETED"));
}

}  // namespace
}  // namespace rollcall::testing
