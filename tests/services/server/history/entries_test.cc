#include <absl/strings/str_cat.h>

#include "services/common/times.h"
#include "services/server/history/history.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;
using Objects = ClusterApiObjects;

std::vector<std::string> Lines(const std::vector<v1::HistoryEntry>& entries) {
  std::vector<std::string> lines(entries.size());
  std::transform(entries.begin(), entries.end(), lines.begin(), [](const v1::HistoryEntry& entry) {
    return absl::StrCat(entry.object().name(), ": ", entry.summary());
  });
  return lines;
}

class History : public ::testing::Test {
 protected:
  History() {
    o.AddWholeCluster();
    agent = &simulation.Collect("eu", o);
    simulation.Advance(absl::Minutes(1));
    o.MakeDraining("workers-a-0");
    simulation.Apply(*agent, o);
    o.Remove("workers-a-0");
    o.AddMachine("workers-a", "workers-a-3");
    simulation.Apply(*agent, o);
  }

  Objects o{Objects::kV1beta2};
  Simulation simulation;
  Simulation::Agent* agent;
};

TEST_F(History, OfAPoolHasItsMachinesAndVerdictsInOrderAndNothingElse) {
  const std::vector<std::string> lines = Lines(simulation.History("md/workers"));
  EXPECT_THAT(std::vector(lines.end() - 5, lines.end()),
              ::testing::ElementsAre("workers-a-0: draining, v1.31.4",
                                     "workers: PROGRESSING, 2/3 up to date and ready",
                                     "workers-a-3: ready, v1.31.4", "workers-a-0: found to be gone",
                                     "workers: READY, 3/3 up to date and ready"));
  EXPECT_THAT(
      lines,
      Not(Contains(::testing::AnyOf(HasSubstr("cp"), HasSubstr("edge"), HasSubstr("UNKNOWN")))));
  EXPECT_THAT(Lines(simulation.History("cluster/edge")), ::testing::IsSupersetOf(lines));
  EXPECT_THAT(Lines(simulation.History("cluster/edge")), Contains("cp-0: ready, v1.31.4"));
  EXPECT_EQ(simulation.History("machine/workers-a-0").size(), 3);
}

TEST_F(History, IsTheSameInPagesAndAfterARestart) {
  const std::vector<std::string> all = Lines(simulation.History("cluster/edge"));
  EXPECT_EQ(Lines(simulation.History("cluster/edge", 2)), all);
  simulation.RestartService();
  EXPECT_EQ(Lines(simulation.History("cluster/edge")), all);
  EXPECT_THAT(simulation.Verdict("cluster/edge"), Is(v1::READY));
}

TEST_F(History, CanBeginAtATimeAndBeFollowed) {
  v1::ListHistoryRequest request;
  *request.mutable_target() = ParseRequest("md/workers").targets(0);
  *request.mutable_since() = ToProto(Now() + absl::Seconds(30));
  const v1::ListHistoryResponse first = Must(ListHistory(simulation.history_reader(), request));
  EXPECT_EQ(first.entries_size(), 5);

  o.Edit("workers", {{"replicas", 4}});
  simulation.Apply(*agent, o);
  request.set_page_token(first.resume_token());
  EXPECT_EQ(Must(ListHistory(simulation.history_reader(), request)).entries_size(), 2);

  simulation.RestartService({}, "another.db");
  EXPECT_TRUE(absl::IsOutOfRange(ListHistory(simulation.history_reader(), request).status()));
  request.set_page_token("nonsense");
  EXPECT_TRUE(absl::IsInvalidArgument(ListHistory(simulation.history_reader(), request).status()));
}

TEST_F(History, PoolsAreListedInPagesAndFiltered) {
  simulation.Collect("us", o);
  v1::ListPoolsRequest request;
  request.set_page_size(4);
  const v1::ListPoolsResponse first = Must(simulation.engine().ListPools(request));
  request.set_page_token(first.next_page_token());
  const v1::ListPoolsResponse second = Must(simulation.engine().ListPools(request));
  EXPECT_EQ(first.pools_size(), 4);
  EXPECT_EQ(second.pools_size(), 2);
  EXPECT_EQ(second.next_page_token(), "");
  request.Clear();
  request.mutable_filter()->set_source("u*");
  request.mutable_filter()->set_role("worker");
  EXPECT_EQ(Must(simulation.engine().ListPools(request)).pools_size(), 1);
}

}  // namespace
}  // namespace rollcall::testing
