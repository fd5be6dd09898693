// A long recording of a large pool is played in steps where no history is needed.

#include "clients/local/playback.h"

#include <absl/strings/str_cat.h>

#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "tests/support/cluster_api_objects.h"
#include "tests/support/environment.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

constexpr int kMachines = 128;

// Each machine in turn is rebuilt, ten seconds after the one before, and the last never finishes.
std::string SlowRebuild() {
  ClusterApiObjects o(ClusterApiObjects::kV1beta2);
  o.AddCluster();
  o.AddDeployment("workers", kMachines);
  std::string text;
  absl::Time time = Now() - absl::Hours(2);
  const auto add = [&](const char* type, const json& object) {
    const std::string stamp = absl::FormatTime(time, absl::UTCTimeZone());
    text += json{{"time", stamp}, {"type", type}, {"object", object}}.dump() + "\n";
  };
  for (const json& object : o.all()) add("ADDED", object);
  for (int i = 0; i < kMachines; ++i) {
    const std::string name = absl::StrCat("workers-a-", i);
    const json ready = o[name];
    o.MakeProvisioning(name, /*minutes_ago=*/120);
    time += absl::Seconds(5);
    add("MODIFIED", o[name]);
    time += absl::Seconds(5);
    if (i + 1 < kMachines) add("MODIFIED", ready);
  }
  return text;
}

TEST(Playback, StepsGiveTheSameVerdictWithFarFewerEvaluations) {
  const std::string text = SlowRebuild();
  const auto play = [&text](void (Playback::*play_all)()) {
    auto playback = Must(Playback::Start(ReadText(text), BuiltinProviders(), Now(), Now()));
    ((*playback).*play_all)();
    return playback;
  };
  const auto verdict_of = [](const Playback& playback) {
    const v1::GetVerdictRequest request = ParseRequest("md/workers");
    Query query = Must(Query::Parse(request.targets(), request.requirements(), BuiltinProviders()));
    return Must(playback.EvaluateQuery(query, Detail::kSummary)).verdicts.at(0);
  };
  const auto exact = play(&Playback::PlayAll);
  const auto stepped = play(&Playback::PlayAllInSteps);

  EXPECT_THAT(verdict_of(*stepped), Is(v1::STALLED, "MACHINE_PROVISIONING"));
  EXPECT_EQ(Blockers(verdict_of(*stepped)), Blockers(verdict_of(*exact)));
  EXPECT_EQ(FromProto(verdict_of(*stepped).state_since()),
            FromProto(verdict_of(*exact).state_since()));
  EXPECT_LT(stepped->engine().statistics().commits, exact->engine().statistics().commits / 2);
}

}  // namespace
}  // namespace rollcall::testing
