// Tests of the real binary, on files and against a service whose collector plays a file.

#include <csignal>

#include <absl/algorithm/container.h>
#include <absl/strings/str_split.h>

#include "services/common/files.h"
#include "tests/support/process.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

std::vector<json> JsonLines(const std::string& text) {
  std::vector<json> lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty()))
    lines.push_back(json::parse(line));
  return lines;
}

class CommandLine : public ::testing::Test {
 protected:
  CommandLine() { o.AddWholeCluster(); }
  std::string File() { return scratch.Write("objects.json", o.AsList()); }
  Outcome OnFile(const std::string& words) {
    return Rollcall(words + " -f - --now " + kNow, {}, o.AsList());
  }

  ClusterApiObjects o{ClusterApiObjects::kV1beta2};
  Scratch scratch;
  std::string recording = RecordingPath("field/surge-with-failed-machine");
};

TEST_F(CommandLine, AnEmptyValueIsRejectedNotTreatedAsUnset) {
  const std::string wait = "wait md/workers --now " + std::string(kNow);
  ASSERT_EQ(Rollcall(wait, {"-f", File()}).code, 0);
  for (const char* flag : {"--version", "--uid", "--server", "--namespace", "--annotation"}) {
    const Outcome outcome = Rollcall(wait, {flag, "", "-f", File()});
    EXPECT_EQ(outcome.code, 2) << flag;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(flag), HasSubstr("it is empty")));
  }
}

TEST_F(CommandLine, CiCommandsInErrorsAreEscaped) {
  EXPECT_THAT(Rollcall("wait md/workers -f ##[error]x").err, HasSubstr("#\\u0023[error]x"));
}

TEST_F(CommandLine, EachCommandsHelpHasAnExample) {
  for (const std::string command : {"wait", "status", "history", "lag", "capacity", "sources",
                                    "record", "replay", "serve", "collect"}) {
    const Outcome help = Rollcall(command + " --help");
    EXPECT_EQ(help.code, 0) << help;
    EXPECT_THAT(help.out, HasSubstr("Examples:\n  rollcall " + command));
  }
}

TEST_F(CommandLine, BadUsageOrInputGetsOneLineAndExitTwo) {
  const std::string garbage = scratch.Write("garbage", "clusters: [\n" + std::string(999, 'x'));
  for (const auto& [words, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "a command is needed"},
           {"wiat md/a", "did you mean wait?"},
           {"wait md/a --timeuot 5s", "did you mean --timeout?"},
           {"wait md/a --timeout 5", "--timeout: '5' is not a duration"},
           {"wait md/a --generation x", "--generation"},
           {"wait md/a --for done", "ready, rolled-out or deleted"},
           {"wait md/a --version latest", "not a version"},
           {"wait md/a -o yaml", "text or json"},
           {"wait", "a target is needed"},
           {"wait md", "which md?"},
           {"wait md/", "not a target"},
           {"wait machinedeplyment/a", "did you mean machinedeployment?"},
           {"wait md -l a=b=c", "not a label selector"},
           {"wait md/a", "there is no kubeconfig"},
           {"wait md/a --kubeconfig " + scratch.Path("absent"), "No such file"},
           {"wait md/a --kubeconfig " + garbage, "not valid YAML"},
           {"wait md/a --server nowhere", "HOST:PORT"},
           {"wait md/a --server 127.0.0.1:1 -f x", "choose one"},
           {"status -f " + scratch.Path("absent"), "No such file"},
           {"status --version 1.32 -f " + File(), "requirements need a target"},
           {"replay md/a", "-f FILE"},
           {"serve", "--db"},
           {"serve --db " + scratch.Path("absent/x.db"), "a directory that exists"},
           {"serve --db " + garbage, "not a database"},
           {"serve --listen 0.0.0.0:0 --db " + scratch.Path("x.db"), "loopback"},
           {"collect --source a*b -f " + File(), "not a valid source name"}}) {
    const Outcome outcome = Rollcall(words);
    EXPECT_EQ(outcome.code, 2) << words;
    EXPECT_EQ(outcome.out, "") << words;
    EXPECT_EQ(absl::c_count(outcome.err, '\n'), 1) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << words;
  }
}

TEST_F(CommandLine, AnUnreachableServiceOrClusterGivesExitThree) {
  const std::string unreachable = "127.0.0.1:" + std::to_string(FreePort());
  const std::string kubeconfig =
      scratch.Write("config",
                    "{current-context: x, contexts: [{name: x, context: {cluster: c}}], "
                    "clusters: [{name: c, cluster: {server: '" +
                        unreachable + "'}}]}");
  for (const std::string& where : {" --server " + unreachable, " --kubeconfig " + kubeconfig}) {
    for (const std::string words :
         {"wait md/a --timeout 1s", "wait md/a --timeout 0", "status md/a", "status", "sources"}) {
      const Outcome outcome = Rollcall(words + where);
      EXPECT_EQ(outcome.code, 3) << words << where << outcome;
      EXPECT_THAT(outcome.out + outcome.err, HasSubstr(unreachable)) << words;
    }
  }
}

TEST_F(CommandLine, ExitCodesFollowTheVerdict) {
  EXPECT_EQ(OnFile("wait md/workers").code, 0);
  EXPECT_EQ(OnFile("wait md/workers --stable-for 1m").code, 1);
  EXPECT_EQ(OnFile("status md/absent").code, 3);
  o.EditVersion("workers", ClusterApiObjects::kNew);
  o.Edit("workers", {{"paused", true}});
  EXPECT_EQ(OnFile("status md/workers").code, 1);
  EXPECT_EQ(OnFile("wait md/workers").code, 1);
  EXPECT_EQ(OnFile("wait md/workers --fail-fast").code, 4);
  const Outcome table = OnFile("status");
  EXPECT_EQ(table.code, 0);
  EXPECT_THAT(
      table.out,
      ::testing::ContainsRegex(
          "machinedeployment/workers +HELD +0/3 +v1.31.4 → v1.32.1 +worker +the rollout of"));
}

TEST_F(CommandLine, JsonIncludesZeroValues) {
  const json verdict = json::parse(OnFile("status md/workers -o json").out)["verdicts"][0];
  EXPECT_EQ(verdict["state"], "READY");
  EXPECT_EQ(verdict["counts"]["outdated"], 0);
  EXPECT_EQ(verdict["machines"].size(), 3);
}

TEST_F(CommandLine, AWaitOnARecordingIsDecidedAtItsEnd) {
  const std::string text = Must(ReadTextFile(recording));
  EXPECT_EQ(Rollcall("wait md/edge-md0 -f", {recording}).code, 0);
  const Outcome cut =
      Rollcall("wait md/edge-md0 -f -", {}, text.substr(0, text.find('\n', text.size() / 2)));
  EXPECT_EQ(cut.code, 1);
  EXPECT_THAT(cut.out, AllOf(HasSubstr("end of input: PROGRESSING"),
                             HasSubstr("fffff is marked as failed")));
  EXPECT_EQ(Rollcall("wait md/edge-md0 --fail-fast --stall-after 4m -f", {recording}).code, 4);
}

TEST_F(CommandLine, ReplayNumbersTheEventsThatChangeTheVerdict) {
  const std::vector<json> lines =
      JsonLines(Rollcall("replay md/edge-md0 -o json -f", {recording}).out);
  std::map<int, std::string> states;
  for (const json& line : lines) states[line.at("index")] = line["verdict"]["state"];
  EXPECT_THAT(states, ::testing::IsSupersetOf(std::map<int, std::string>{
                          {0, "UNKNOWN"}, {5, "READY"}, {6, "PROGRESSING"}, {48, "READY"}}));
  EXPECT_FALSE(states.contains(47));
}

TEST_F(CommandLine, ATerminalGetsALiveViewAndColourUnlessAskedNotTo) {
  const auto on_terminal = [](const std::string& variable) {
    const std::string command = RollcallBinary() + " wait md/a --timeout 1s --server 127.0.0.1:" +
                                std::to_string(FreePort());
    const Outcome outcome =
        Process({"script", "-qec", command, "/dev/null"}, {"TERM=xterm", variable}).Finish();
    EXPECT_EQ(outcome.code, 3) << outcome;
    return outcome.out;
  };
  EXPECT_THAT(on_terminal("A=b"), AllOf(HasSubstr("\x1b[1;35mUNKNOWN"), HasSubstr("waiting for")));
  EXPECT_THAT(on_terminal("NO_COLOR=1"),
              AllOf(::testing::Not(HasSubstr("\x1b[1;35m")), HasSubstr("waiting for")));
}

TEST_F(CommandLine, AWaitAndTheHistorySurviveAServiceCrash) {
  const std::string serve = "serve --db " + scratch.Path("rollcall.db") + " --listen ";
  auto service = std::make_unique<Process>(RollcallCommand(serve + "127.0.0.1:0"));
  const std::string address = AwaitAddress(*service);
  const std::string server = " --server " + address;
  const Outcome same_port =
      Rollcall("serve --db " + scratch.Path("other.db") + " --listen " + address);
  EXPECT_EQ(same_port.code, 2);
  EXPECT_THAT(same_port.err, HasSubstr("in use"));
  const std::string finished = scratch.Write("finished.json", o.AsList());
  o.MakeDraining("workers-a-0");
  Process first(RollcallCommand("collect --source eu -f " + File() + server));
  Process wait(RollcallCommand("wait md/workers"), {"ROLLCALL_SERVER=" + address});
  ASSERT_TRUE(wait.Prints("2/3")) << wait.Finish();
  Process follow(RollcallCommand("history md/workers --follow" + server));
  ASSERT_TRUE(follow.Prints("draining"));
  first.Signal(SIGTERM);
  EXPECT_EQ(first.Finish().code, 0);

  service->Signal(SIGKILL);
  ASSERT_TRUE(wait.Prints("cannot reach"));
  service = std::make_unique<Process>(RollcallCommand(serve + address));
  AwaitAddress(*service);
  const Process second(RollcallCommand("collect --source eu -f " + finished + server));
  const Outcome outcome = wait.Finish();
  EXPECT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("EVIDENCE_RECORDED"));
  EXPECT_TRUE(follow.Prints("READY, 3/3"));
  EXPECT_THAT(Rollcall("history md/workers" + server).out,
              AllOf(HasSubstr("draining"), HasSubstr("not observed")));
  EXPECT_THAT(Rollcall("sources" + server).out,
              AllOf(HasSubstr("eu: connected"), HasSubstr("6 machines")));
  service->Signal(SIGTERM);
  EXPECT_EQ(service->Finish().code, 0);
}

}  // namespace
}  // namespace rollcall::testing
