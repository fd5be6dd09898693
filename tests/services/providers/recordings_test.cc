#include "tests/support/recordings.h"

#include <absl/strings/str_replace.h>

#include "services/common/files.h"
#include "tests/support/process.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::Combine;
using ::testing::HasSubstr;
using ::testing::Values;
using ::testing::ValuesIn;

// A recording, and the kind that is left out of it.
class Recorded : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {};

std::string NameOf(const ::testing::TestParamInfo<Recorded::ParamType>& test) {
  const auto& [name, without] = test.param;
  return absl::StrReplaceAll(name, {{"/", "_"}, {"-", "_"}}) +
         (without.empty() ? "" : "_without_" + without + "s");
}

INSTANTIATE_TEST_SUITE_P(ClusterApi, Recorded,
                         Combine(ValuesIn(Recordings({"cluster-api", "field"})),
                                 Values("", "Node")),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(Karpenter, Recorded,
                         Combine(ValuesIn(Recordings({"karpenter"})), Values("", "KWOKNodeClass")),
                         NameOf);

TEST_P(Recorded, IsNeverReadyEarlyAndIsReadyAtTheEnd) {
  const auto& [name, without] = GetParam();
  const json truth = TruthOf(name);
  const std::vector<v1::Verdict> verdicts = Replay(name, truth["target"], without);
  // Only these two recordings have a period in which HELD or STALLED is correct.
  const bool may_stop = name == "karpenter/limits" || name == "karpenter/never-registers";
  for (int line = truth["starts_at"]; line < truth["done_at"]; ++line) {
    const v1::State state = verdicts.at(line).state();
    ASSERT_TRUE(state == v1::PROGRESSING ||
                (may_stop && (state == v1::HELD || state == v1::STALLED)))
        << "line " << line << ": " << ::testing::PrintToString(verdicts[line]);
  }
  EXPECT_THAT(verdicts.back(), Is(v1::READY));
}

// These include pauses, failures and deletions, so any state but READY can be right.
class RecordedWithFaults : public Recorded {};

INSTANTIATE_TEST_SUITE_P(All, RecordedWithFaults,
                         Combine(ValuesIn(Recordings({"control-planes", "openshift"})), Values("")),
                         NameOf);

TEST_P(RecordedWithFaults, IsNeverReadyEarlyAndIsReadyAtTheEnd) {
  const std::string& name = std::get<0>(GetParam());
  const json truth = TruthOf(name);
  json targets = truth.value("also", json::array());
  targets.push_back(truth);
  for (const json& target : targets) {
    std::string words = target["target"];
    for (const json& flag : truth.value("flags", json::array()))
      words += " " + flag.get<std::string>();
    const std::vector<v1::Verdict> verdicts = Replay(name, words);
    EXPECT_THAT(verdicts.back(), Is(v1::READY)) << words;
    if (truth.contains("undecidable")) continue;
    // A pool's status follows its machines by a few seconds, unless the ground truth says that
    // something still holds it then, such as a hook or minReadySeconds.
    bool is_held = false;
    for (const char* list : {"causes", "notes"}) {
      for (const json& remark : truth.value(list, json::array()))
        is_held |= remark["line"] > target["done_at"];
    }
    const auto ready = std::find_if(verdicts.begin() + target["done_at"].get<int>(), verdicts.end(),
                                    [](const auto& v) { return v.state() == v1::READY; });
    ASSERT_NE(ready, verdicts.end());
    const std::vector<FileEvent> events = ReadText(Must(ReadTextFile(RecordingPath(name)))).events;
    EXPECT_LE(*events[ready - verdicts.begin()].time - *events[target["done_at"]].time,
              absl::Seconds(is_held ? 45 : 15))
        << words;
    for (int line = target["starts_at"]; line < target["done_at"]; ++line)
      ASSERT_NE(verdicts.at(line).state(), v1::READY) << words << ", line " << line;
  }
}

TEST(ADeferredPool, DoesNotHideAStuckControlPlane) {
  const auto verdicts =
      Replay("control-planes/v1beta2-topology-held", "cluster/prod --stall-after 30s");
  EXPECT_THAT(verdicts, ::testing::Contains(Is(v1::STALLED, "NO_PROGRESS")));
  EXPECT_THAT(verdicts, ::testing::Contains(Is(v1::HELD, "UPGRADE_DEFERRED")));
}

TEST(TheFirstBlocker, IsTheHookThatHoldsTheRollout) {
  EXPECT_EQ(Blockers(Replay("control-planes/v1beta2-topology-hooks", "cluster/prod")[10]).at(0),
            "HOOK_BLOCKING");
  EXPECT_EQ(Blockers(Replay("control-planes/v1beta2-kcp-deletion-hook", "kcp/prod-cp")[65]).at(0),
            "MACHINE_DELETING");
}

TEST(ABlockedDrain, HasNoEstimate) {
  int blocked = 0;
  for (const v1::Verdict& verdict : Replay("cluster-api/v1beta2-drain-blocked", "md/workers")) {
    if (verdict.reasons().empty() || !verdict.reasons(0).eviction_refused()) continue;
    ++blocked;
    EXPECT_FALSE(verdict.has_estimated_finish());
  }
  EXPECT_GT(blocked, 0);
}

TEST(ClaimsThatNeverRegister, StayStalledAcrossTheGapsWithOrWithoutTheirPods) {
  const std::string name = "karpenter/never-registers";
  constexpr int kSecondFailure = 43;
  for (const char* without : {"", "Pod"}) {
    const auto verdicts = Replay(name, "nodepool/general --stall-after 60s", without);
    const int fixed_at = TruthOf(name)["fixed_at"];
    for (int line = kSecondFailure; line < fixed_at; ++line)
      ASSERT_THAT(verdicts[line], Is(v1::STALLED, "MACHINES_NOT_JOINING")) << "line " << line;
    EXPECT_THAT(ReasonText(verdicts[fixed_at - 1], "MACHINES_NOT_JOINING"),
                AllOf(HasSubstr("4 NodeClaims"), HasSubstr("launched and never registered"),
                      HasSubstr("Node not registered with cluster")));
    EXPECT_THAT(verdicts.back(), Is(v1::READY, "REGISTRATION_UNHEALTHY"));
  }
}

TEST(ALimit, HoldsThePoolAndItsDeploymentUntilItIsRaised) {
  const json truth = TruthOf("karpenter/limits");
  for (const char* target : {"nodepool/general", "deployment/web"}) {
    const auto verdicts = Replay("karpenter/limits", target);
    for (int line = truth["starts_at"]; line < truth["done_at"]; ++line) {
      ASSERT_THAT(verdicts[line],
                  line < truth["fixed_at"] ? Is(v1::HELD, "LIMIT_REACHED") : Is(v1::PROGRESSING))
          << target << ", line " << line;
    }
  }
}

TEST(ABlockedDrain, NamesThePodOnOpenShift) {
  const std::string pod = R"(pods/"cart-0" -n "shop")";
  const std::string set = "openshift/set-scale-down-drain";
  EXPECT_THAT(ReasonText(Replay(set, TruthOf(set)["target"])[38], "MACHINE_DELETING"),
              HasSubstr(pod));
  EXPECT_THAT(ReasonText(Replay(set, "mcp/worker")[38], "MACHINE_DELETING"), HasSubstr(pod));
  const std::string pool = "openshift/pool-drain-blocked";
  EXPECT_THAT(ReasonText(Replay(pool, "mcp/worker")[36], "MACHINE_UPDATING"), HasSubstr(pod));
  EXPECT_THAT(ReasonText(Replay(pool, "mcp/worker", "MachineConfigNode")[36], "MACHINE_UPDATING"),
              HasSubstr("MachineConfigNodes, which name a blocking pod, were not read"));
}

TEST(TheExplanation, NamesTheRealCause) {
  const auto text = [](const std::string& name, int line, const std::string& code) {
    return ReasonText(Replay(name, TruthOf(name)["target"]).at(line), code);
  };
  EXPECT_THAT(text("openshift/set-failed", 31, "TEMPLATE_NOT_APPLIED"), HasSubstr("keep it"));
  EXPECT_THAT(text("openshift/set-min-ready", 77, "STATUS_DISAGREES"),
              HasSubstr("minReadySeconds"));
  EXPECT_THAT(text("openshift/pool-node-degraded", 61, "PROVIDER_ERROR"), "");
  EXPECT_THAT(text("control-planes/v1beta2-kcp-missing-template", 18, "GENERATION_NOT_OBSERVED"),
              HasSubstr("devmachinetemplate/"));
}

TEST(AKubeletConfig, IsNoLongerStalledOnceAPoolHasItsLabel) {
  const auto verdicts = Replay("openshift/kubelet-label-later", "mcp/worker");
  for (int line = 29; line <= 33; ++line) EXPECT_THAT(verdicts[line], Is(v1::PROGRESSING)) << line;
}

TEST(ANodeThatJoins, IsNoTemplateChangeOfItsConfigPool) {
  const Outcome outcome =
      Rollcall("rollouts mcp/master -o json -f " + RecordingPath("openshift/cpms-resize"));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("SCALE"), ::testing::Not(HasSubstr("TEMPLATE_CHANGE"))));
}

TEST(ARecordFromAnOlderCollector, IsJudgedWithAWarning) {
  for (const char* name :
       {"cluster-api/v1beta2-drain-blocked", "karpenter/limits", "openshift/pool-new-config"}) {
    const auto older = [](v1::Record& record) { record.clear_reader_version(); };
    const v1::Verdict last = Replay(name, TruthOf(name)["target"], "", older).back();
    EXPECT_THAT(last, Is(v1::READY)) << name;
    EXPECT_THAT(ReasonText(last, "EVIDENCE_LIMITED"), HasSubstr("upgrade the collector")) << name;
  }
}

}  // namespace
}  // namespace rollcall::testing
