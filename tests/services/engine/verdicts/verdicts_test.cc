// Targets, requirements and the stall timer, which are the same for every provider.

#include <filesystem>

#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Objects = ClusterApiObjects;

class Verdicts : public ::testing::Test {
 protected:
  Verdicts() { o.AddWholeCluster(); }

  v1::GetVerdictResponse Evaluate(const std::string& words) {
    return EvaluateText(o.AsList(), words);
  }
  // Two machines are on the new version, and one still on the old.
  void LeaveOneStraggler() {
    o.EditVersion("workers", Objects::kNew);
    o.AddSet("workers", "workers-b", 2);
    o.Remove("workers-a-1");
    o.Remove("workers-a-2");
  }
  std::string ErrorOf(const std::string& words) {
    try {
      Evaluate(words);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  }

  Objects o{Objects::kV1beta2};
};

TEST_F(Verdicts, TargetsAreWrittenAsForKubectl) {
  for (const char* words :
       {"MachineDeployment/workers", "machinedeployments workers", "MD/workers -n prod",
        "md/prod/workers", "machinedeployments.cluster.x-k8s.io/workers",
        "md.v1beta2.cluster.x-k8s.io/workers", "md --all", "md -A",
        "md -l cluster.x-k8s.io/cluster-name=edge"}) {
    EXPECT_EQ(VerdictFor(o, words).object().uid(), "uid-prod-workers") << words;
  }
  EXPECT_EQ(Evaluate("md,kcp --all").verdicts_size(), 2);
}

TEST_F(Verdicts, AMissingTargetIsUnknownAndSimilarNamesAreSuggested) {
  EXPECT_THAT(ReasonText(VerdictFor(o, "md/wrokers"), "NOT_FOUND"),
              HasSubstr("did you mean workers?"));
  EXPECT_THAT(ReasonText(VerdictFor(o, "md/workers -n dev"), "NOT_FOUND"),
              HasSubstr("in namespace prod?"));
  EXPECT_THAT(VerdictFor(o, "md -l role=gpu"), Is(v1::UNKNOWN, "NOT_FOUND"));
}

TEST_F(Verdicts, AnAmbiguousNameIsAnErrorThatListsTheMatches) {
  Objects other(Objects::kV1beta2, "staging");
  other.AddDeployment("workers", 1);
  o.all().splice(o.all().end(), other.all());
  EXPECT_THAT(ErrorOf("md/workers"),
              AllOf(StartsWith("INVALID_ARGUMENT"), HasSubstr("namespace prod"),
                    HasSubstr("namespace staging")));
}

TEST_F(Verdicts, SeveralTargetsHaveTheWorstState) {
  o.MakeProvisioning("cp-0");
  EXPECT_EQ(Evaluate("md/workers kcp/cp").state(), v1::PROGRESSING);
  o.EditVersion("workers", Objects::kNew);
  o.Edit("workers", {{"paused", true}});
  EXPECT_EQ(Evaluate("md/workers kcp/cp").state(), v1::HELD);
  EXPECT_EQ(Evaluate("md/workers kcp/cp md/absent").state(), v1::UNKNOWN);
}

TEST_F(Verdicts, RolledOutAllowsScalingAndNothingOutdatedOrBroken) {
  o.MakeProvisioning("workers-a-0");
  o.MakeDraining("workers-a-1");
  EXPECT_THAT(VerdictFor(o, "md/workers --for=rolled-out"), Is(v1::READY, "MACHINE_DELETING"));
  Objects empty = o;
  empty.MakeProvisioning("workers-a-2");
  EXPECT_THAT(VerdictFor(empty, "md/workers --for=rolled-out"), Is(v1::PROGRESSING));
  Objects broken = o;
  broken.MakeFailed("workers-a-2", "gone");
  EXPECT_THAT(VerdictFor(broken, "md/workers --for=rolled-out"),
              Is(v1::PROGRESSING, "MACHINE_FAILED"));
  o.EditVersion("workers", Objects::kNew);
  EXPECT_THAT(VerdictFor(o, "md/workers --for=rolled-out"),
              Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST_F(Verdicts, StragglersAreToleratedAndNamedWhileEveryMachineIsReady) {
  LeaveOneStraggler();
  EXPECT_THAT(VerdictFor(o, "md/workers --max-outdated 0"), Is(v1::PROGRESSING));
  EXPECT_THAT(VerdictFor(o, "md/workers --max-outdated 33%"), Is(v1::PROGRESSING));
  const v1::Verdict verdict = VerdictFor(o, "md/workers --max-outdated 34% --version 1.32");
  EXPECT_THAT(verdict, Is(v1::READY));
  EXPECT_THAT(ReasonText(verdict, "MACHINES_OUTDATED"), HasSubstr("workers-a-0"));
  o.MakeProvisioning("workers-b-0");
  EXPECT_THAT(VerdictFor(o, "md/workers --max-outdated 1"), Is(v1::PROGRESSING));
}

TEST_F(Verdicts, AVersionIsRequiredOfEveryMachineWhateverIsIgnored) {
  LeaveOneStraggler();
  EXPECT_THAT(VerdictFor(o, "md/workers --ignore MACHINES_OUTDATED --version 1.32"),
              Is(v1::PROGRESSING, "VERSION_NOT_REACHED"));
}

TEST_F(Verdicts, MinimumsAreSummedAndCountEachMachineOnce) {
  EXPECT_EQ(Evaluate("md/workers kcp/cp --min-ready 6").state(), v1::READY);
  const v1::GetVerdictResponse response =
      Evaluate("md/workers ms/workers-a machine/cp-0 cluster/edge --min-ready 7");
  EXPECT_EQ(response.state(), v1::PROGRESSING);
  EXPECT_EQ(response.reasons(0).code(), "TOO_FEW_READY");
  EXPECT_THAT(response.reasons(0).message(), HasSubstr("6 of the 7"));
  EXPECT_EQ(Evaluate("md/workers --min-sources 2").reasons(0).code(), "TOO_FEW_SOURCES");
}

TEST_F(Verdicts, ExcludeAndRoleNarrowSelectionsAndClusters) {
  o.AddDeployment("gpu", 1);
  o.MakeProvisioning("gpu-a-0");
  EXPECT_EQ(Evaluate("md --all").state(), v1::PROGRESSING);
  EXPECT_EQ(Evaluate("md --all --exclude md/gpu").state(), v1::READY);
  EXPECT_EQ(VerdictFor(o, "cluster/edge --exclude md/gpu").counts().desired(), 6);
  EXPECT_THAT(VerdictFor(o, "cluster/edge --role control-plane"), Is(v1::READY));
  EXPECT_THAT(VerdictFor(o, "md --all --role infra"), Is(v1::UNKNOWN, "NOT_FOUND"));
  EXPECT_THAT(VerdictFor(o, "cluster/edge --role wroker"), Is(v1::UNKNOWN, "NOT_FOUND"));
}

TEST_F(Verdicts, IgnoreAndBlockOnOverrideOnlyValidCodes) {
  o.Remove("edge");
  EXPECT_THAT(VerdictFor(o, "md/workers --block-on CLUSTER_NOT_SEEN"),
              Is(v1::HELD, "CLUSTER_NOT_SEEN"));
  o.MakeFailed("workers-a-0", "gone");
  EXPECT_THAT(VerdictFor(o, "md/workers --ignore machine_failed"), Is(v1::READY, "MACHINE_FAILED"));
  EXPECT_THAT(ErrorOf("md/workers --ignore MACHINE_FAILD"),
              AllOf(StartsWith("INVALID_ARGUMENT"), HasSubstr("did you mean MACHINE_FAILED?")));
  EXPECT_THAT(ErrorOf("md/workers --ignore SOURCE_SILENT"),
              AllOf(StartsWith("INVALID_ARGUMENT"), HasSubstr("cannot be ignored")));
}

TEST_F(Verdicts, DeletedIncludesTheMachines) {
  Simulation simulation;
  Simulation::Agent& agent = simulation.Collect("eu", o);
  const auto named = simulation.Wait("md/workers --for=deleted");
  const auto selected = simulation.Wait("md --all --for=deleted");
  EXPECT_THAT(named->verdict(), Is(v1::PROGRESSING, "NOT_DELETED"));
  o.Remove("workers");
  o.Remove("workers-a");
  o.MakeDraining("workers-a-0");
  simulation.Apply(agent, o);
  EXPECT_THAT(named->verdict(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
  EXPECT_FALSE(selected->ended());
  EXPECT_THAT(VerdictFor(o, "md/workers --for=deleted"), Is(v1::PROGRESSING, "NOT_DELETED"));
  EXPECT_THAT(VerdictFor(o, "md --all --for=deleted"), Is(v1::PROGRESSING, "NOT_DELETED"));
  EXPECT_THAT(VerdictFor(o, "kcp/cp --for=deleted --role worker"), Is(v1::UNKNOWN, "NOT_FOUND"));

  for (const char* machine : {"workers-a-0", "workers-a-1", "workers-a-2"}) o.Remove(machine);
  simulation.Apply(agent, o);
  EXPECT_TRUE(named->ready() && selected->ready());
  simulation.RestartService();
  EXPECT_THAT(Warnings(simulation.Verdict("md/workers --for=deleted")), ::testing::IsEmpty());
  EXPECT_THAT(simulation.Verdict("md/wrokers --for=deleted"), Is(v1::READY, "NEVER_SEEN"));
}

TEST_F(Verdicts, ASnapshotIsStalledOnlyIfItsTimestampsProveIt) {
  o.MakeDraining("workers-a-0", "", /*minutes_ago=*/20);
  for (json& condition : o["workers-a-0"]["status"]["conditions"])
    condition["lastTransitionTime"] = MinutesAgo(20);
  EXPECT_THAT(Blockers(VerdictFor(o, "md/workers")),
              ElementsAre("MACHINE_DELETING", "MACHINES_MISSING", "NO_PROGRESS"));
  EXPECT_THAT(VerdictFor(o, "md/workers --stall-after 30m"), Is(v1::PROGRESSING));
  o.Edit("workers", {{"replicas", 4}}, /*observed=*/false);  // It may have happened just now.
  EXPECT_THAT(VerdictFor(o, "md/workers"), Is(v1::PROGRESSING));
}

class Stall : public Verdicts {
 protected:
  Stall() {
    o.MakeProvisioning("workers-a-0", 0);
    o.MakeProvisioning("workers-a-1", 0);
    agent = &simulation.Collect("eu", o);
  }
  void AdvanceMinutes(int minutes) {
    simulation.Advance(absl::Minutes(minutes), absl::Seconds(20));
  }
  v1::Verdict Workers() { return simulation.Verdict("md/workers"); }
  void Replace(const std::string& machine, const std::string& successor) {
    o.Remove(machine);
    o.AddMachine("workers-a", successor);
    o.MakeProvisioning(successor, 0);
    simulation.Apply(*agent, o);
  }

  Simulation simulation;
  Simulation::Agent* agent;
};

TEST_F(Stall, BeginsAfterFifteenMinutesAndEndsWithProgress) {
  AdvanceMinutes(14);
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING));
  AdvanceMinutes(1);
  EXPECT_THAT(Workers(), Is(v1::STALLED, "NO_PROGRESS"));
  o.Remove("workers-a-0");
  o.AddMachine("workers-a", "workers-a-0");
  simulation.Apply(*agent, o);
  AdvanceMinutes(14);
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING));
}

TEST_F(Stall, ReplacingAMachineThatNeverJoinedIsNotProgress) {
  AdvanceMinutes(10);
  Replace("workers-a-0", "second");
  AdvanceMinutes(5);
  EXPECT_THAT(Workers(), Is(v1::STALLED, "NO_PROGRESS"));
}

TEST_F(Stall, BeginsEarlyWhenReplacementsFailToo) {
  Replace("workers-a-0", "second-0");
  Replace("workers-a-1", "second-1");
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING));
  Replace("second-0", "third-0");
  EXPECT_THAT(ReasonText(Workers(), "MACHINES_NOT_JOINING"), HasSubstr("3 machines"));
}

TEST_F(Stall, TimerSurvivesARestartAndPausesDuringAGap) {
  AdvanceMinutes(10);
  simulation.RestartService(absl::Hours(1));
  AdvanceMinutes(4);
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING));
  AdvanceMinutes(1);
  EXPECT_THAT(Workers(), Is(v1::STALLED));
}

TEST_F(Stall, TimerRestartsAfterAHold) {
  o["edge"]["spec"]["paused"] = true;
  simulation.Apply(*agent, o);
  AdvanceMinutes(20);
  EXPECT_THAT(Workers(), Is(v1::HELD));
  o["edge"]["spec"]["paused"] = false;
  simulation.Apply(*agent, o);
  AdvanceMinutes(14);
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING));
}

TEST_F(Verdicts, APoolWaitingItsTurnStallsOnlyWithItsCluster) {
  o.AddTopology();
  Simulation simulation;
  Simulation::Agent& agent = simulation.Collect("eu", o);
  o.EditVersion("edge", Objects::kNew);
  o.EditVersion("cp", Objects::kNew);
  simulation.Apply(agent, o);
  simulation.Advance(absl::Minutes(10), absl::Seconds(20));
  o.AddMachine("cp", "cp-3");
  simulation.Apply(agent, o);
  simulation.Advance(absl::Minutes(10), absl::Seconds(20));
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::PROGRESSING, "TOPOLOGY_PENDING"));
  simulation.Advance(absl::Minutes(5), absl::Seconds(20));
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::STALLED));
}

TEST(ReasonCodes, AreAllInTheManual) {
  std::string manual;
  for (const auto& page : std::filesystem::recursive_directory_iterator(SourcePath("docs"))) {
    if (page.path().extension() == ".md") manual += ReadFile(page.path());
  }
  for (const Code* code : BuiltinProviders().codes()) {
    const std::string state = code->Is(Code::kWarning) ? "warning" : v1::State_Name(code->state);
    EXPECT_NE(manual.find("| `" + std::string(code->name) + "` | " + state + " |"),
              std::string::npos)
        << code->name;
  }
}

}  // namespace
}  // namespace rollcall::testing
