// Authorization, tested against a real service.

#include <filesystem>
#include <regex>
#include <set>

#include <absl/strings/ascii.h>
#include <google/protobuf/empty.pb.h>

#include "rollcall/v1/sync.pb.h"
#include "services/common/times.h"
#include "services/engine/engine.h"
#include "tests/support/karpenter_objects.h"
#include "tests/support/openshift_objects.h"
#include "tests/support/raw_call.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"
#include "tests/support/web_client.h"
#include "tests/support/workload_objects.h"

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
    service.Start();
    eu = service.Collect("eu", objects, "--token-file " + collector);
    us = service.Collect("us", FinishedPool("hidden", "shop"), "--token-file " + other_collector);
    EXPECT_EQ(As(reader_of_all, "wait md/vault md/hidden").code, 0);
  }

  Outcome As(const std::string& token, const std::string& words) {
    return service.RunClient(words + " --token-file " + token);
  }
  ClientOptions With(const std::string& token) {
    return {.server = service.address(), .token_file = token};
  }

  TestService service;
  std::string reader_of_all = service.NewToken("all", "--role reader --scope *");
  std::string tenant = service.NewToken("tenant", "--role reader --scope e*/shop");
  std::string collector = service.NewToken("eu", "--role collector --source eu");
  std::string other_collector = service.NewToken("us", "--role collector --source us");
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

TEST_F(Access, EveryMethodAuthorizesEachRoleAsExpected) {
  // Each request is about eu, and about its namespace bank where it can name one.
  const v1::GetVerdictRequest verdict = ParseRequest("md/vault --source eu -n bank");
  const v1::WaitForReadyRequest wait = AsZeroTimeoutWait(verdict);
  v1::PreflightRequest preflight;
  *preflight.mutable_targets() = verdict.targets();
  v1::ListHistoryRequest history;
  *history.mutable_target() = verdict.targets(0);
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
  v1::ListFleetClustersRequest clusters;
  clusters.set_namespace_("bank");
  v1::GetReportRequest report;
  report.mutable_target()->set_namespace_("bank");
  *report.mutable_since() = ToProto(absl::Now() - absl::Hours(1));
  const v1::ListSourcesRequest sources;
  v1::ForgetSourceRequest forget;
  forget.set_source("eu");
  v1::RenameSourceRequest rename;
  rename.set_source("eu");
  rename.set_new_name("europe");
  v1::SyncRequest hello;
  hello.mutable_hello()->set_source("eu");
  hello.mutable_hello()->set_run("another");

  constexpr StatusCode kOk = StatusCode::kOk;
  constexpr StatusCode kDenied = StatusCode::kPermissionDenied;
  struct Row {
    const google::protobuf::Message* request;
    StatusCode reader_of_all, tenant, collector;
  };
  const std::map<std::string, Row> table = {
      {"FleetService/WaitForReady", {&wait, kOk, kDenied, kDenied}},
      {"FleetService/GetVerdict", {&verdict, kOk, kDenied, kDenied}},
      {"FleetService/Preflight", {&preflight, kOk, kDenied, kDenied}},
      {"FleetService/ListPools", {&pools, kOk, kDenied, kDenied}},
      {"FleetService/ListFleetClusters", {&clusters, kOk, kDenied, kDenied}},
      {"FleetService/WatchPools", {&watch, kOk, kDenied, kDenied}},
      {"FleetService/ListHistory", {&history, kOk, kDenied, kDenied}},
      {"FleetService/ListRollouts", {&rollouts, kOk, kDenied, kDenied}},
      {"FleetService/GetTimeline", {&timeline, kOk, kDenied, kDenied}},
      {"FleetService/ListWaits", {&waits, kOk, kDenied, kDenied}},
      {"FleetService/GetReport", {&report, kOk, kDenied, kDenied}},
      {"FleetService/ListLag", {&lag, kOk, kDenied, kDenied}},
      {"FleetService/ListCapacity", {&capacity, kOk, kDenied, kDenied}},
      {"FleetService/ListSources", {&sources, kOk, kOk, kDenied}},
      {"FleetService/ForgetSource", {&forget, kDenied, kDenied, StatusCode::kFailedPrecondition}},
      {"FleetService/RenameSource", {&rename, kDenied, kDenied, kDenied}},
      {"CollectorService/Sync", {&hello, kDenied, kDenied, kOk}},
  };

  const std::string forged = service.files().Write("forged", "not-a-token");
  const std::string revoked = service.NewToken("former", "--role reader --scope *");
  ASSERT_EQ(service.RunOnDatabase("token revoke former").code, 0);
  ASSERT_EQ(DeclaredMethods().size(), table.size());
  for (const std::string& method : DeclaredMethods()) {
    ASSERT_TRUE(table.contains(method)) << method << " needs a row";
    const Row& row = table.at(method);
    const std::map<std::string, StatusCode> expected = {{reader_of_all, row.reader_of_all},
                                                        {tenant, row.tenant},
                                                        {collector, row.collector},
                                                        {other_collector, kDenied},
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

TEST_F(Access, OnlyAReaderOfTheWholeSourceLearnsWhichPodBlocksADrain) {
  ClusterApiObjects objects(ClusterApiObjects::kV1beta2, "shop");
  objects.AddWholeCluster();
  json& node = objects.AddNode("workers-a-0");
  node["spec"]["unschedulable"] = true;
  objects.MakeDraining("workers-a-0");
  AddRunningPod(objects, "vault-0", node["metadata"]["name"], "bank");
  AddBudget(objects, "vault", "vault", {1, 1, 1}, "bank");
  SetAvailable(AddWorkload(objects, "Deployment", "vault", 1, "bank"), 0);
  const auto edge =
      service.Collect("edge", objects,
                      "--token-file " + service.NewToken("edge", "--role collector --source edge"));
  ASSERT_TRUE(Eventually([&] {
    return As(reader_of_all, "status md/workers --workloads").out.find("bank/vault") !=
           std::string::npos;
  }));
  As(reader_of_all, "wait md/workers -n shop --workloads --timeout 1s");
  for (const char* words :
       {"waits -o json", "status md/workers --workloads -o json", "preflight md/workers -o json",
        "history md/workers -o json", "status -o json"}) {
    EXPECT_THAT(As(tenant, words).out, AllOf(HasSubstr("workers"), Not(HasSubstr("vault"))))
        << words;
  }
}

TEST_F(Access, AReaderLearnsNothingOutsideItsScopes) {
  const auto leaks_nothing = Not(::testing::ContainsRegex("vault|bank|hidden|general"));
  for (const auto& [words, exit_code] :
       std::vector<std::pair<std::string, int>>{{"status", 0},
                                                {"status md --all", 0},
                                                {"status md/vaulz", 3},
                                                {"status md/hiddem", 3},
                                                {"status nodepool/generai", 3},
                                                {"capacity", 0},
                                                {"fleet", 0},
                                                {"fleet --at 0s", 0},
                                                {"status fc --all", 0},
                                                {"status fc/ez", 3},
                                                {"rollouts fc --all", 0},
                                                {"history md/vaulz", 3},
                                                {"history md --all", 0},
                                                {"rollouts", 0},
                                                {"rollouts cluster --all", 0},
                                                {"waits", 0},
                                                {"status --at 0s", 0},
                                                {"status md --all --at 0s", 0}}) {
    const Outcome outcome = As(tenant, words + " -o json");
    EXPECT_EQ(outcome.code, exit_code) << words << ": " << outcome;
    EXPECT_THAT(outcome.out + outcome.err, leaks_nothing) << words;
  }
  EXPECT_THAT(As(tenant, "export md/web").out, AllOf(HasSubstr("web"), leaks_nothing));
  EXPECT_THAT(As(reader_of_all, "status md/vaulz").out, HasSubstr("vault"))
      << "there is a hint to hide";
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
  v1::WatchPoolsResponse snapshot;
  ASSERT_TRUE(watch.Read(snapshot));
  EXPECT_THAT(snapshot.DebugString(), AllOf(HasSubstr("web"), leaks_nothing));
}

TEST_F(Access, AReaderIsNotShownACsrThatMayBelongToAnotherTenant) {
  OpenShiftObjects cluster;
  cluster.MakeProvisioned("worker-a-0", 10);
  cluster.AddCsr("csr-1", "someone-else", 5);
  const std::string writer = service.NewToken("shift", "--role collector --source shift");
  const std::string reader = service.NewToken("team", "--role reader --scope shift/openshift-*");
  const auto shift = service.Collect("shift", cluster, "--token-file " + writer);
  const std::string command = "wait machineset/worker-a --source shift --fail-fast";
  EXPECT_THAT(As(reader_of_all, command).out, HasSubstr("someone-else"));
  EXPECT_THAT(As(reader, command).out,
              AllOf(HasSubstr("worker-a-0"), Not(HasSubstr("someone-else"))));
}

TEST_F(Access, RevokingEndsOpenStreamsAndNoTokenIsStoredOrLogged) {
  const std::string secret(absl::StripAsciiWhitespace(ReadFile(tenant)));
  Process waiter(RollcallCommand("wait md/absent --server " + service.address()),
                 {"ROLLCALL_TOKEN=" + secret});
  RawCall watch(With(tenant), "rollcall.v1.FleetService/WatchPools");
  watch.Write(v1::WatchPoolsRequest());
  ASSERT_TRUE(waiter.Prints("UNKNOWN"));

  ASSERT_EQ(service.RunOnDatabase("token revoke tenant").code, 0);
  ASSERT_EQ(service.RunOnDatabase("token revoke eu").code, 0);
  for (const Outcome& outcome : {waiter.Finish(), eu->Finish()}) {
    EXPECT_EQ(outcome.code, 3) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("revoked"));
  }
  for (v1::WatchPoolsResponse message; watch.Read(message);) {
  }
  EXPECT_EQ(watch.Finish().code(), StatusCode::kUnauthenticated);
  EXPECT_EQ(As(reader_of_all, "wait md/hidden").code, 0) << "others are not disturbed";

  const std::string list = service.RunOnDatabase("token list").out;
  EXPECT_THAT(list, HasSubstr("e*/shop"));
  EXPECT_THAT(list + waiter.Out() + waiter.Err() + service.process().Err() +
                  ReadFile(service.database()) + ReadFile(service.database() + "-wal"),
              Not(HasSubstr(secret.substr(secret.size() - 20))));
}

TEST_F(Access, AnAdminReadsRenamesAndForgetsAnySourceButDoesNotCollect) {
  const std::string admin = service.NewToken("root", "--role admin");
  EXPECT_EQ(As(admin, "status md/hidden").code, 0);
  EXPECT_THAT(service.Collect("new", FinishedPool(), "--token-file " + admin)->Finish().err,
              HasSubstr("collector role"));
  us.reset();
  ASSERT_TRUE(Eventually([&] { return As(admin, "sources rename us america").code == 0; }));
  EXPECT_THAT(As(admin, "history md/hidden --source america").out, HasSubstr("hidden"));
  EXPECT_EQ(As(admin, "sources forget america").code, 0);
  EXPECT_THAT(As(admin, "sources").out, Not(HasSubstr("america")));
}

TEST_F(Access, ATokensExpiryIsListedAndIsAMetric) {
  service.NewToken("seasonal", "--role reader --scope * --expires 90d");
  EXPECT_THAT(service.RunOnDatabase("token list -o json").out,
              ::testing::ContainsRegex(R"("expires": ?"20)"));
  EXPECT_EQ(service.RunOnDatabase("token create late --role admin --expires 2020-01-01").code, 2);
  service.Start("--http 127.0.0.1:0");
  const auto metrics = [this](const std::string& token) {
    const std::string secret(absl::StripAsciiWhitespace(ReadFile(token)));
    return Fetch(AwaitUrl(service.process()) + "metrics", {"--oauth2-bearer", secret}).body;
  };
  EXPECT_THAT(metrics(reader_of_all),
              ::testing::ContainsRegex(R"(token_expiry_seconds.token="seasonal". 7\.?77)"));
  EXPECT_THAT(metrics(tenant), Not(HasSubstr("seasonal")));
}

}  // namespace
}  // namespace rollcall::testing
