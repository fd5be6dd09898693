// What a source may store, and how one is renamed.

#include "services/common/text.h"
#include "tests/support/simulation.h"
#include "tests/support/test_service.h"

namespace rollcall::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Sources : public ::testing::TestWithParam<AnyDatabase::Kind> {
 protected:
  std::vector<std::string> Names() {
    std::vector<std::string> names;
    const v1::ListSourcesResponse response = Must(simulation.engine().ListSources({}));
    for (const v1::Source& source : response.sources()) names.push_back(source.name());
    return names;
  }

  Snapshot o = FinishedPool();
  Simulation simulation{GetParam(), {.ingest_limits = {.max_mib_per_day = 1}}};
};

INSTANTIATE_TEST_SUITE_P(On, Sources, ::testing::ValuesIn(AnyDatabase::kAll),
                         AnyDatabase::NameOf());

TEST_P(Sources, OneThatPassesItsDailyLimitIsRefusedUntilTheNextDay) {
  Simulation::Agent& noisy = simulation.Collect("noisy", o);
  simulation.Collect("quiet", o);
  for (int i = 0; i < 100 && noisy.stream->status().ok(); ++i) {
    for (int label = 0; label < 60; ++label)
      o["workers"]["metadata"]["labels"][absl::StrCat("l", label)] =
          RandomId() + std::string(200, 'x');
    o["workers"]["metadata"]["annotations"]["note"] = RandomId() + std::string(2000, 'x');
    simulation.Apply(noisy, o);
  }
  EXPECT_TRUE(absl::IsResourceExhausted(noisy.stream->status())) << noisy.stream->status();
  simulation.RestartService();
  EXPECT_THAT(noisy.stream->status().ToString(), HasSubstr("--max-mib-per-day"));
  EXPECT_THAT(simulation.Verdict("md/workers --source noisy").DebugString(),
              HasSubstr("limit of 1 MiB"));
  EXPECT_THAT(simulation.Verdict("md/workers --source quiet"), Is(v1::READY));

  simulation.RestartService(absl::Hours(12));
  EXPECT_THAT(simulation.Verdict("md/workers --source noisy"), Is(v1::READY));
}

TEST_P(Sources, RenamingKeepsObjectsAndHistory) {
  Simulation::Agent& agent = simulation.Collect("eu", o);
  simulation.Collect("us", FinishedPool("others"));
  const size_t entries = simulation.History("md/workers").size();
  EXPECT_TRUE(absl::IsFailedPrecondition(simulation.engine().Rename("eu", "prod-eu")));
  simulation.Kill(agent);
  EXPECT_TRUE(absl::IsAlreadyExists(simulation.engine().Rename("eu", "us")));
  EXPECT_TRUE(absl::IsNotFound(simulation.engine().Rename("absent", "prod-eu")));
  ASSERT_EQ(simulation.engine().Rename("eu", "prod-eu"), absl::OkStatus());

  for (int restarts = 0; restarts < 2; ++restarts, simulation.RestartService()) {
    EXPECT_THAT(Names(), ElementsAre("prod-eu", "us"));
    const v1::ListPoolsResponse pools = Must(simulation.engine().ListPools({}));
    std::map<std::string, int> by_source;
    for (const v1::Verdict& pool : pools.pools()) ++by_source[pool.object().source()];
    EXPECT_EQ(by_source.size(), 2);
    EXPECT_EQ(by_source["prod-eu"], by_source["us"]);
    EXPECT_EQ(simulation.History("md/workers --source prod-eu").size(), entries);
  }
  simulation.Collect("prod-eu", o);
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::READY));
  simulation.Collect("eu", FinishedPool("new"));
  EXPECT_THAT(simulation.Verdict("md/new --source eu"), Is(v1::READY));
  EXPECT_EQ(Rollcall("db check --db " + simulation.database()).code, 0);
}

TEST_P(Sources, ASecondNameForOneClusterIsReported) {
  for (const char* name : {"eu", "europe"}) simulation.Collect(name, o, {}, "kube-system 1");
  simulation.Collect("us", o, {}, "kube-system 2");
  const v1::ListSourcesResponse listed = Must(simulation.engine().ListSources({}));
  EXPECT_THAT(listed.sources(0).same_cluster_as(), ElementsAre("europe"));
  EXPECT_THAT(listed.sources(2).same_cluster_as(), ElementsAre());
}

}  // namespace
}  // namespace rollcall::testing
