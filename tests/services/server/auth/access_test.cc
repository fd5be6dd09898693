// Who may do what, against a real service.

#include <filesystem>
#include <regex>
#include <set>

#include <absl/strings/ascii.h>
#include <google/protobuf/empty.pb.h>

#include "rollcall/v1/sync.pb.h"
#include "services/engine/engine.h"
#include "tests/support/judging.h"
#include "tests/support/karpenter_objects.h"
#include "tests/support/openshift_objects.h"
#include "tests/support/raw_call.h"
#include "tests/support/test_service.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using StatusCode = absl::StatusCode;

// The source "eu" has the pools shop/web and bank/vault, and the NodePool "general". The source
// "us" has shop/hidden.
class Access : public ::testing::Test {
 protected:
  Access() {
    Snapshot objects = FinishedPool("web", "shop");
    objects.all().splice(objects.all().end(), FinishedPool("vault", "bank").all());
    objects.all().splice(objects.all().end(), KarpenterObjects().all());
    served.Start();
    eu = served.Collect("eu", objects, "--token-file " + collector);
    us = served.Collect("us", FinishedPool("hidden", "shop"), "--token-file " + other_collector);
    EXPECT_EQ(As(admin, "wait md/vault md/hidden").code, 0);
  }

  Outcome As(const std::string& token, const std::string& words) {
    return served.Ask(words + " --token-file " + token);
  }
  ClientOptions With(const std::string& token) {
    return {.server = served.address(), .token_file = token};
  }

  TestService served;
  std::string admin = served.NewToken("admin", "--role reader --scope *");
  std::string tenant = served.NewToken("tenant", "--role reader --scope e*/shop");
  std::string collector = served.NewToken("eu", "--role collector --source eu");
  std::string other_collector = served.NewToken("us", "--role collector --source us");
  std::unique_ptr<Process> eu;
  std::unique_ptr<Process> us;
};

std::set<std::string> DeclaredMethods() {
  std::set<std::string> methods;
  const std::regex declaration(R"(\n\s*(service|rpc)\s+(\w+))");
  for (const auto& file : std::filesystem::directory_iterator(SourcePath("proto/rollcall/v1"))) {
    const std::string text = ReadFile(file.path());
    std::string service;
    for (std::sregex_iterator found(text.begin(), text.end(), declaration), end; found != end;
         ++found) {
      if ((*found)[1] == "service") {
        service = (*found)[2];
      } else {
        methods.insert(service + "/" + (*found)[2].str());
      }
    }
  }
  return methods;
}

TEST_F(Access, EveryMethodAnswersEveryRoleAsTheTableSays) {
  // Each request is about eu, and about its namespace bank where it can name one.
  const v1::GetVerdictRequest question = Question("md/vault --source eu -n bank");
  const v1::WaitForReadyRequest wait = AsZeroTimeoutWait(question);
  v1::ListHistoryRequest history;
  *history.mutable_target() = question.targets(0);
  v1::ListRolloutsRequest rollouts;
  v1::GetTimelineRequest timeline;
  v1::ListWaitsRequest waits;
  *rollouts.mutable_target() = *timeline.mutable_target() = *waits.mutable_target() =
      history.target();
  v1::ListPoolsRequest pools;
  pools.mutable_filter()->set_namespace_("bank");
  v1::WatchPoolsRequest watch;
  v1::ListLagRequest lag;
  v1::ListCapacityRequest capacity;
  *watch.mutable_filter() = *lag.mutable_filter() = *capacity.mutable_filter() = pools.filter();
  const v1::ListSourcesRequest sources;
  v1::ForgetSourceRequest forget;
  forget.set_source("eu");
  v1::SyncRequest hello;
  hello.mutable_hello()->set_source("eu");
  hello.mutable_hello()->set_run("another");

  constexpr StatusCode kOk = StatusCode::kOk;
  constexpr StatusCode kNo = StatusCode::kPermissionDenied;
  struct Row {
    const google::protobuf::Message* request;
    StatusCode admin, tenant, collector;
  };
  const std::map<std::string, Row> table = {
      {"FleetService/WaitForReady", {&wait, kOk, kNo, kNo}},
      {"FleetService/GetVerdict", {&question, kOk, kNo, kNo}},
      {"FleetService/ListPools", {&pools, kOk, kNo, kNo}},
      {"FleetService/WatchPools", {&watch, kOk, kNo, kNo}},
      {"FleetService/ListHistory", {&history, kOk, kNo, kNo}},
      {"FleetService/ListRollouts", {&rollouts, kOk, kNo, kNo}},
      {"FleetService/GetTimeline", {&timeline, kOk, kNo, kNo}},
      {"FleetService/ListWaits", {&waits, kOk, kNo, kNo}},
      {"FleetService/ListLag", {&lag, kOk, kNo, kNo}},
      {"FleetService/ListCapacity", {&capacity, kOk, kNo, kNo}},
      {"FleetService/ListSources", {&sources, kOk, kOk, kNo}},
      {"FleetService/ForgetSource", {&forget, kNo, kNo, StatusCode::kFailedPrecondition}},
      {"CollectorService/Sync", {&hello, kNo, kNo, kOk}},
  };

  const std::string forged = served.files().Write("forged", "not-a-token");
  const std::string revoked = served.NewToken("former", "--role reader --scope *");
  ASSERT_EQ(served.Tend("token revoke former").code, 0);
  ASSERT_EQ(DeclaredMethods().size(), table.size());
  for (const std::string& method : DeclaredMethods()) {
    ASSERT_TRUE(table.contains(method)) << method << " needs a row";
    const Row& row = table.at(method);
    const std::map<std::string, StatusCode> expected = {{admin, row.admin},
                                                        {tenant, row.tenant},
                                                        {collector, row.collector},
                                                        {other_collector, kNo},
                                                        {"", StatusCode::kUnauthenticated},
                                                        {forged, StatusCode::kUnauthenticated},
                                                        {revoked, StatusCode::kUnauthenticated}};
    for (const auto& [token, code] : expected) {
      RawCall call(With(token), "rollcall.v1." + method);
      call.Write(*row.request, /*last=*/row.request != &hello);
      google::protobuf::Empty any;
      EXPECT_EQ(call.Read(any) ? kOk : call.Finish().code(), code) << method << " with " << token;
    }
  }
  EXPECT_TRUE(IsServing(With(""))) << "a probe needs no token";
}

TEST_F(Access, AReaderLearnsNothingOutsideItsScopes) {
  const auto discreet = Not(::testing::ContainsRegex("vault|bank|hidden|general"));
  for (const char* words :
       {"status", "status md --all", "status md/vaulz", "status md/hiddem",
        "status nodepool/generai", "capacity", "history md/vaulz", "history md --all", "rollouts",
        "rollouts cluster --all", "waits", "status --at 0s", "status md --all --at 0s"}) {
    const Outcome outcome = As(tenant, std::string(words) + " -o json");
    EXPECT_THAT(outcome.out + outcome.err, discreet) << words;
  }
  EXPECT_THAT(As(tenant, "export md/web").out, AllOf(HasSubstr("web"), discreet));
  EXPECT_THAT(As(admin, "status md/vaulz").out, HasSubstr("vault")) << "there is a hint to hide";
  EXPECT_THAT(As(tenant, "status md/wet").out, HasSubstr("web"));
  EXPECT_EQ(As(tenant, "wait md/web").code, 0);
  EXPECT_EQ(As(tenant, "wait cluster/edge").code, 0) << "to this reader the name is not ambiguous";
  EXPECT_THAT(As(tenant, "status md/vault").out, HasSubstr("NOT_FOUND"));
  EXPECT_EQ(As(tenant, "status md/vault --for=deleted").code, 3) << "hidden is not deleted";
  EXPECT_EQ(As(tenant, "status md/vault --for=deleted -n shop").code, 0);
  EXPECT_THAT(As(tenant, "sources -o json").out,
              AllOf(HasSubstr("\"eu\""), Not(HasSubstr("\"us\""))));

  RawCall watch(With(tenant), "rollcall.v1.FleetService/WatchPools");
  watch.Write(v1::WatchPoolsRequest());
  v1::WatchPoolsResponse present;
  ASSERT_TRUE(watch.Read(present));
  EXPECT_THAT(present.DebugString(), AllOf(HasSubstr("web"), discreet));
}

TEST_F(Access, AReaderIsNotShownACsrThatMayBeAnothersHost) {
  OpenShiftObjects cluster;
  cluster.MakeProvisioned("worker-a-0", 10);
  cluster.AddCsr("csr-1", "someone-else", 5);
  const std::string writer = served.NewToken("shift", "--role collector --source shift");
  const std::string reader = served.NewToken("team", "--role reader --scope shift/openshift-*");
  const auto shift = served.Collect("shift", cluster, "--token-file " + writer);
  const std::string question = "wait machineset/worker-a --source shift --fail-fast";
  EXPECT_THAT(As(admin, question).out, HasSubstr("someone-else"));
  EXPECT_THAT(As(reader, question).out,
              AllOf(HasSubstr("worker-a-0"), Not(HasSubstr("someone-else"))));
}

TEST_F(Access, RevokingEndsOpenStreamsAndNoTokenIsKeptOrLogged) {
  const std::string secret(absl::StripAsciiWhitespace(ReadFile(tenant)));
  Process waiter(RollcallCommand("wait md/absent --server " + served.address()),
                 {"ROLLCALL_TOKEN=" + secret});
  RawCall watch(With(tenant), "rollcall.v1.FleetService/WatchPools");
  watch.Write(v1::WatchPoolsRequest());
  ASSERT_TRUE(waiter.Prints("UNKNOWN"));

  ASSERT_EQ(served.Tend("token revoke tenant").code, 0);
  ASSERT_EQ(served.Tend("token revoke eu").code, 0);
  EXPECT_THAT(waiter.Finish().err, HasSubstr("revoked"));
  EXPECT_THAT(eu->Finish().err, HasSubstr("revoked"));
  for (v1::WatchPoolsResponse message; watch.Read(message);) {
  }
  EXPECT_EQ(watch.Finish().code(), StatusCode::kUnauthenticated);
  EXPECT_EQ(As(admin, "wait md/hidden").code, 0) << "others are not disturbed";

  const std::string list = served.Tend("token list").out;
  EXPECT_THAT(list, HasSubstr("e*/shop"));
  EXPECT_THAT(list + waiter.Out() + waiter.Err() + served.process().Err() +
                  ReadFile(served.database()) + ReadFile(served.database() + "-wal"),
              Not(HasSubstr(secret.substr(secret.size() - 20))));
}

}  // namespace
}  // namespace rollcall::testing
