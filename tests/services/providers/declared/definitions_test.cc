// Kinds that a user defines, through the real program.

#include <absl/strings/str_replace.h>

#include "tests/support/process.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kWorkerPool = R"(kind: WorkerPool.example.com
size: .spec.size
version: .spec.version
observed-generation: .status.observedGeneration
paused: .spec.paused
blockers: .status.problem // empty
nodes:
  label: example.com/pool
  value: .metadata.name
)";

class Declared : public ::testing::Test {
 protected:
  Declared() {
    o.AddObject(
        "example.com/v1", "WorkerPool", "blue",
        R"({"spec": {"size": 2, "version": "v1.32.1"}, "status": {"observedGeneration": 1}})",
        "prod");
    for (const char* name : {"blue-1", "blue-2"})
      o.AddReadyNode(name, {{"example.com/pool", "blue"}});
  }

  Outcome Run(const std::string& words = "status workerpool/blue") {
    return Rollcall(words + " -f - --kinds " + scratch.Write("kinds.yaml", kinds), {}, o.AsList());
  }
  void ExpectStatus(int code, const std::string& text,
                    const std::string& words = "status workerpool/blue") {
    const Outcome outcome = Run(words);
    EXPECT_EQ(outcome.code, code) << outcome;
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr(text));
  }
  void Edit(const std::string& from, const std::string& to) {
    kinds = absl::StrReplaceAll(kWorkerPool, {{from, to}});
  }

  Snapshot o;
  Scratch scratch;
  std::string kinds = kWorkerPool;
};

TEST_F(Declared, IsReadyOnlyWhenItsNodesAre) {
  ExpectStatus(0, "READY");
  o["blue-1"]["status"]["nodeInfo"]["kubeletVersion"] = "v1.31.0";
  ExpectStatus(1, "MACHINES_OUTDATED");
  o.Remove("blue-1");
  ExpectStatus(1, "MACHINES_MISSING");
}

TEST_F(Declared, ReadsItsGenerationBlockersAndPause) {
  o["blue"]["metadata"]["generation"] = 2;
  ExpectStatus(1, "GENERATION_NOT_OBSERVED");
  o["blue"]["status"] = {{"observedGeneration", 2}, {"problem", "no quota is left"}};
  ExpectStatus(1, "no quota is left");
  o["blue"]["spec"]["paused"] = true;
  ExpectStatus(1, "HELD");
}

TEST_F(Declared, TakesRequirementsAndConditions) {
  ExpectStatus(0, "READY", "status workerpool/blue --version 1.32");
  ExpectStatus(1, "1.33", "status workerpool/blue --version 1.33");
  ExpectStatus(1, "NODE_LABEL_MISSING", "status workerpool/blue --node-label gpu");
}

TEST_F(Declared, FindsNodesByAnnotationOrOwner) {
  for (const char* name : {"blue-1", "blue-2"}) {
    o[name]["metadata"]["annotations"] =
        std::exchange(o[name]["metadata"]["labels"], json::object());
    o[name]["metadata"]["ownerReferences"] = {o.ReferenceTo("blue")};
  }
  ExpectStatus(1, "MACHINES_MISSING");
  Edit("label:", "annotation:");
  ExpectStatus(0, "READY");
  o["blue"]["metadata"].erase("namespace");
  Edit("label: example.com/pool\n  value: .metadata.name", "owner: true");
  ExpectStatus(0, "READY");
}

TEST_F(Declared, WithOnlyCountersItsEvidenceIsLimited) {
  kinds = "kind: WorkerPool.example.com\nsize: .spec.size\nready: .status.ready\n";
  ExpectStatus(1, "0 ready");
  o["blue"]["status"]["ready"] = 2;
  ExpectStatus(0, "EVIDENCE_LIMITED");
  ExpectStatus(3, "NODES_NOT_VISIBLE", "status workerpool/blue --no-taint a");
}

TEST_F(Declared, OneObjectCanYieldSeveralPools) {
  kinds = R"(kind: WorkerPool.example.com
pools: .spec.groups[]
name: .name
size: .size
nodes: {label: example.com/pool, value: .name})";
  o["blue"]["metadata"]["name"] = "site";
  o.Patch("site",
          R"({"spec": {"groups": [{"name": "blue", "size": 2}, {"name": "green", "size": 1}]}})");
  ExpectStatus(0, "READY");
  ExpectStatus(1, "MACHINES_MISSING", "status workerpool/green");
  ExpectStatus(1, "green", "status workerpools --all");
}

TEST_F(Declared, AFailingExpressionMakesOnlyItsPoolUnknown) {
  o.AddObject("example.com/v1", "WorkerPool", "odd", R"({"spec": "text"})", "prod");
  ExpectStatus(0, "READY");
  const Outcome outcome = Run("status workerpool/odd");
  EXPECT_EQ(outcome.code, 3);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("`.spec.size`"), HasSubstr("Cannot index string")));
}

TEST_F(Declared, AMisspelledFieldIsNotASizeOfZero) {
  Edit(".spec.size", ".spec.sise");
  ExpectStatus(3, "is null");
  Edit(".spec.size", "range(infinite)");
  ExpectStatus(3, "outputs");
}

TEST_F(Declared, ABlockerWithoutAMessageStillBlocks) {
  for (const char* expression :
       {".status.message", "error(.status.message)", ".status.message | error"}) {
    Edit(".status.problem // empty", expression);
    ExpectStatus(3, "null");
  }
}

TEST_F(Declared, AnExpressionThatRunsAwayOrCrashesJqHarmsNoOtherPool) {
  o.AddObject("example.com/v1", "WorkerPool", "odd", R"({"spec": {"size": 0, "version": "1"}})",
              "prod");
  o.all().reverse();
  for (const std::string expression : {"until(false; .)", "[range(infinite)]", "1e30 | todate"}) {
    Edit(".status.problem // empty", "select(.metadata.name == \"odd\") | " + expression);
    const Outcome outcome = Run("status workerpools --all");
    EXPECT_EQ(outcome.code, 3) << outcome;
    EXPECT_THAT(outcome.out, AllOf(HasSubstr(expression), HasSubstr("blue in prod: READY")));
  }
}

TEST_F(Declared, IsUnknownIfOnlyItsNodesCouldTellAndTheyAreNotSeen) {
  o.RemoveKind("Node");
  ExpectStatus(3, "NODES_NOT_VISIBLE");
}

TEST_F(Declared, TakesAMachinesOwnVersionOverItsKubelets) {
  Edit("nodes:",
       "machines:\n  kind: Box.example.com\n  ready: 'true'\n  node: .metadata.name\n  version: "
       ".os");
  o["blue"]["spec"] = {{"size", 1}, {"version", "v1.8.3"}};
  json& box = o.AddObject("example.com/v1", "Box", "blue-1",
                          R"({"metadata": {"labels": {"example.com/pool": "blue"}}})", "prod");
  ExpectStatus(3, "is null");
  box["os"] = "v1.8.3";
  ExpectStatus(0, "READY");
}

TEST_F(Declared, AWrongFileIsRefusedWithItsLine) {
  Edit("version: .spec.version", "version: .spec.version |");
  ExpectStatus(2, "kinds.yaml:3: version");
  Edit("paused:", "pased:");
  ExpectStatus(2, "kinds.yaml:5: 'pased' is not a key here; did you mean paused?");
  Edit("paused:", "template:");
  ExpectStatus(2, "kinds.yaml:5: template is compared");
  Edit("label: example.com/pool", "label: a=b");
  ExpectStatus(2, "kinds.yaml:8:");
  Edit("WorkerPool.example.com", "NodePool.karpenter.sh");
  ExpectStatus(2, "kinds.yaml:1: Rollcall already reads");
  Edit(".status.problem // empty", "a: b: c");
  ExpectStatus(2, "kinds.yaml:6: not valid YAML");
  kinds = ",";
  ExpectStatus(2, "kinds.yaml:1: not valid YAML");
}

TEST_F(Declared, AFileSavedOnWindowsIsTheSame) {
  const std::string clean = Run("status workerpool/blue --now " + MinutesAgo(0)).out;
  kinds = "\xEF\xBB\xBF" + absl::StrReplaceAll(kinds, {{"\n", "\r\n"}});
  ExpectStatus(0, clean, "status workerpool/blue --now " + MinutesAgo(0));
}

TEST_F(Declared, AnExpressionCanReadOnlyItsObject) {
  for (const std::string expression :
       {"env.PATH", "$ENV.PATH", "input", "input_filename", R"(import "a" as a; 1)",
        R"(include "a"; 1)", R"("a" | modulemeta)", "halt"}) {
    Edit(".status.problem // empty", "'" + expression + "'");
    ExpectStatus(2, "kinds.yaml:6: blockers");
  }
  scratch.Write(".jq", "def from_home: \"leaked\";");
  Edit(".status.problem // empty", "from_home");
  const Outcome outcome = Process(RollcallCommand("status workerpool/blue -f - --kinds " +
                                                  scratch.Write("kinds.yaml", kinds)),
                                  {"HOME=" + scratch.Path("")}, o.AsList())
                              .Finish();
  EXPECT_EQ(outcome.code, 2) << outcome;
  EXPECT_THAT(outcome.out, Not(HasSubstr("leaked")));
}

TEST_F(Declared, OnlyTheCollectorNeedsTheFile) {
  TestService service;
  service.Start();
  const auto collector = service.Collect("eu", o, "--kinds " + scratch.Write("kinds.yaml", kinds));
  ASSERT_TRUE(
      Eventually([&] { return service.RunClient("status workerpool/blue -n prod").code == 0; }));
  EXPECT_EQ(service.RunClient("wait workerpools.example.com --all -A --timeout 60s").code, 0);
  EXPECT_THAT(service.RunClient("status -A").out, HasSubstr("workerpool/blue"));
  EXPECT_THAT(service.RunClient("history workerpool/blue -n prod").out, HasSubstr("wants 2"));
  EXPECT_EQ(service.RunClient("wait wokrerpool/blue -n prod").code, 2);
  EXPECT_EQ(service.RunClient("status wp.example.com/blue -n prod --for=deleted").code, 3);
}

TEST_F(Declared, TheServiceFindsAKindThatIsNamedLikeABuiltInOne) {
  Edit("WorkerPool", "NodePool");
  o["blue"]["kind"] = "NodePool";
  TestService service;
  service.Start();
  const auto collector = service.Collect("eu", o, "--kinds " + scratch.Write("kinds.yaml", kinds));
  ASSERT_TRUE(Eventually(
      [&] { return service.RunClient("status nodepool.example.com/blue -n prod").code == 0; }));
  EXPECT_EQ(service.RunClient("status nodepool/blue -n prod").code, 0);
  EXPECT_EQ(service.RunClient("status nodepool/blue -n prod --for=deleted").code, 1);
}

}  // namespace
}  // namespace rollcall::testing
