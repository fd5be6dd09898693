// The interface for clouds, through a `rollcall` that was built with the provider in ../example.
#include <absl/algorithm/container.h>
#include <gmock/gmock.h>

#include "tests/support/fake_server.h"
#include "tests/support/process.h"
#include "tests/support/snapshot.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

std::string Pools(const std::string& account, const std::string& state) {
  const json pool = {{"account", account},
                     {"zone", "north"},
                     {"cluster", "edge"},
                     {"name", account + "-web"},
                     {"state", state}};
  return json{{"examplePools", json::array({pool})}}.dump();
}

class ExampleCloud : public ::testing::Test {
 protected:
  static std::unique_ptr<Process> Start(const std::string& words, const std::string& input = "") {
    std::vector<std::string> command = RollcallCommand(words);
    command[0] += "-with-example";
    return std::make_unique<Process>(command, std::vector<std::string>(), input);
  }
  static Outcome Run(const std::string& words, const std::string& input = "") {
    return Start(words, input)->Finish();
  }

  std::string Flags(const std::string& accounts = "shop") const {
    return " --example " + accounts + " --example-interval 100ms --example-endpoint " + api.url();
  }
  void Answer(const std::string& account, const FakeServer::Reply& reply) {
    api.Change([&] { replies["/" + account] = reply; });
  }
  // Starts a service, and a collector of `accounts`. Returns the flag that reaches the service.
  std::string Serve(const std::string& accounts) {
    service = Start("serve --listen 127.0.0.1:0 --link nodes=example:edge --db " +
                    scratch.Path("rollcall.db"));
    const std::string server = " --server " + AwaitAddress(*service);
    collector = Start("collect --source cloud" + Flags(accounts) + server);
    return server;
  }
  static std::string FirstCode(const Outcome& outcome) {
    return json::parse(outcome.out).at("verdicts").at(0).at("reasons").at(0).at("code");
  }

  Scratch scratch;
  std::map<std::string, FakeServer::Reply> replies = {{"/shop", {200, Pools("shop", "UPDATING")}}};
  FakeServer api{[this](const FakeServer::Request& request) { return replies.at(request.path); }};
  std::unique_ptr<Process> service;
  std::unique_ptr<Process> collector;
};

TEST_F(ExampleCloud, ItsFlagsKindsAndCodesAreInTheCommandLine) {
  EXPECT_THAT(Run("wait --help").out, AllOf(HasSubstr("--example ACCOUNT"),
                                            HasSubstr("--example-interval"), HasSubstr("--gke")));
  EXPECT_THAT(Run("serve --help").out, HasSubstr("example:NAME"));
  EXPECT_THAT(Run("__complete wait examp").out, HasSubstr("examplepool/"));
  EXPECT_EQ(Run("status examplepool/shop-web --ignore EXAMPLE_BUSY" + Flags()).code, 0);
}

TEST_F(ExampleCloud, ADirectWaitPollsItsTargetsClusterUntilThePoolIsDone) {
  const auto wait =
      Start("wait examplepool/edge/shop-web --example-header A:1 --example-header B:2" + Flags());
  ASSERT_TRUE(wait->Prints("UPDATING")) << wait->Finish();
  Answer("shop", {200, Pools("shop", "DONE")});
  EXPECT_EQ(wait->Finish().code, 0);
  const FakeServer::Request request = api.requests().back();
  EXPECT_EQ(request.parameters.at("cluster"), "edge");
  EXPECT_EQ(request.headers.at("A") + request.headers.at("B"), "12");
}

TEST_F(ExampleCloud, ItsRepliesAreReadFromFiles) {
  EXPECT_EQ(FirstCode(Run("status examplepool/shop-web -o json -f -", Pools("shop", "UPDATING"))),
            "EXAMPLE_BUSY");
  EXPECT_THAT(Run("status -f -", R"({"other": 1})").err, HasSubstr("'example pools list'"));
}

TEST_F(ExampleCloud, AskingTheWrongApiIsBadUsage) {
  for (const std::string& words : {"wait gkecluster/edge" + Flags(), "wait md/workers" + Flags(),
                                   "status --gke projects/shop" + Flags(),
                                   "collect --source a --gke projects/shop" + Flags()}) {
    const Outcome outcome = Run(words);
    EXPECT_EQ(outcome.code, 2) << words;
    EXPECT_THAT(outcome.err, HasSubstr("--example")) << words;
  }
  EXPECT_TRUE(api.requests().empty());
}

TEST_F(ExampleCloud, NeitherAnErrorNorAnUnreachableZoneIsADeletion) {
  const std::string server = Serve("shop");
  const auto listed = Start("wait examplepool/shop-web" + server);
  ASSERT_TRUE(listed->Prints("UPDATING")) << listed->Finish();
  const std::string deleted = "status examplepool/shop-web --for deleted -o json" + server;

  for (const auto& [reply, code] : std::vector<std::pair<FakeServer::Reply, std::string>>{
           {{500, "broken"}, "NOT_CONFIRMED"},
           {{403, "denied"}, "FORBIDDEN"},
           {{200, R"({"examplePools": [], "unreachableZones": ["north"]})"},
            "LOCATION_UNREACHABLE"}}) {
    Answer("shop", reply);
    const Outcome outcome = Run(deleted);
    EXPECT_EQ(outcome.code, 3) << outcome;
    EXPECT_EQ(FirstCode(outcome), code);
  }
  Answer("shop", {200, R"({"examplePools": []})"});
  EXPECT_EQ(Run(deleted).code, 0);
}

TEST_F(ExampleCloud, AnAccountThatHangsDoesNotDelayAnother) {
  Answer("slow", {.status = 200, .body = "{", .hang = true});
  Answer("shop", {200, Pools("shop", "DONE")});
  const std::string server = Serve("slow,shop");
  EXPECT_EQ(Run("wait examplepool/shop-web -n shop --timeout 30s" + server).code, 0);
  EXPECT_TRUE(absl::c_any_of(api.requests(), [](const auto& r) { return r.path == "/slow"; }));
}

}  // namespace
}  // namespace rollcall::testing
