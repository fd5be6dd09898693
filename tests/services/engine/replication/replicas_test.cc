// Real replicas on a real PostgreSQL.

#include <csignal>

#include <absl/strings/str_replace.h>

#include "services/common/times.h"
#include "tests/support/postgres_server.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"
#include "tests/support/web_client.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kRecording = "field/surge-with-failed-machine";

class Replicas : public ::testing::Test {
 protected:
  static void Start(TestService& replica) { replica.Start("--http 127.0.0.1:0"); }
  std::string Both() const { return a.address() + "," + b.address(); }
  static std::unique_ptr<Process> Play(const std::string& server, const std::string& flags = "") {
    return std::make_unique<Process>(RollcallCommand(
        "collect --source eu --server " + server + " " + flags, {"-f", RecordingPath(kRecording)}));
  }

  PostgresServer postgres;
  TestService a{postgres.url()};
  TestService b{postgres.url()};
};

TEST_F(Replicas, GiveTheSameAnswersAndStoreEachVerdictOnce) {
  Start(a);
  Start(b);
  const std::string writer = b.NewToken("eu", "--role collector --source eu");
  const std::string token = " --token-file " + a.NewToken("ops", "--role reader --scope *");
  const auto collector = Play(a.address(), "--token-file " + writer);
  const Outcome wait = b.RunClient("wait md/edge-md0 -o json" + token);
  ASSERT_EQ(wait.code, 0) << wait;
  EXPECT_THAT(wait.out, HasSubstr("\"confirmed\":true"));
  EXPECT_THAT(a.RunClient("waits" + token).out, HasSubstr("asked by ops"));
  EXPECT_THAT(b.RunClient("sources -o json" + token).out, HasSubstr("\"connected\":true"));
  const Outcome forget = b.RunClient("sources forget eu --token-file " + writer);
  EXPECT_EQ(forget.code, 3);
  EXPECT_THAT(forget.err, HasSubstr("has a collector"));

  TestService single_node;
  single_node.Start();
  const auto other = Play(single_node.address());
  ASSERT_EQ(single_node.RunClient("wait md/edge-md0").code, 0);
  for (const std::string words : {"history md/edge-md0", "rollouts md/edge-md0",
                                  "status md/edge-md0 --at 2024-06-20T16:08:00Z"}) {
    const Outcome replicated = b.RunClient(words + token);
    EXPECT_EQ(replicated.code, words.starts_with("status") ? 1 : 0) << replicated;
    EXPECT_EQ(replicated.out, single_node.RunClient(words).out);
  }
  const auto entries = [](const Outcome& history) {
    return json::parse(history.out)["entries"].size();
  };
  EXPECT_EQ(entries(b.RunClient("history md/edge-md0 -o json" + token)),
            entries(single_node.RunClient("history md/edge-md0 -o json")));
  const std::string bearer =
      "Authorization: Bearer " + ReadFile(token.substr(token.rfind(' ') + 1));
  EXPECT_THAT(
      Fetch(AwaitUrl(b.process()) + "data/Overview", {"-H", bearer.substr(0, bearer.size() - 1)})
          .body,
      HasSubstr("edge-md0"));

  ASSERT_EQ(b.RunOnDatabase("token revoke eu").code, 0);
  EXPECT_THAT(collector->Finish().err, HasSubstr("revoked"));
}

TEST_F(Replicas, KeepAClustersSoakAcrossAFailover) {
  Start(a);
  const Process collector(
      RollcallCommand("collect --source eu --source-label wave=canary --server " + a.address(),
                      {"-f", "-"}),
      {}, FinishedPool().AsList());
  const auto soak = [](TestService& replica) {
    const Outcome outcome = replica.RunClient("status fc -l wave=canary --ready-for 1s -o json");
    return outcome.code == 0 ? json::parse(outcome.out)["verdicts"][0]["soak"] : json();
  };
  ASSERT_TRUE(Eventually([&] { return soak(a).contains("since"); }));
  const json before = soak(a);
  Start(b);
  EXPECT_EQ(soak(b), before);
  Start(a);  // The replica that returns is a new one, and takes the lease over.
  ASSERT_EQ(b.RunClient("wait fc -l wave=canary").code, 0);
  EXPECT_EQ(soak(b), before);
}

TEST_F(Replicas, NeverSayReadyWithoutConfirmation) {
  Start(a);
  Start(b);
  const auto collector = a.Collect("eu", FinishedPool());
  ASSERT_EQ(b.RunClient("wait md/workers").code, 0);
  collector->Signal(SIGSTOP);
  const Outcome unconfirmed = b.RunClient("wait md/workers --timeout 2s");
  EXPECT_EQ(unconfirmed.code, 3);
  EXPECT_THAT(unconfirmed.out, HasSubstr("NOT_CONFIRMED"));
  collector->Signal(SIGCONT);
  EXPECT_EQ(b.RunClient("wait md/workers").code, 0);
}

TEST_F(Replicas, TakeOverTheCollectorAndTheWaitOfOneThatDiesOrFreezes) {
  Start(a);
  Start(b);
  for (const int signal : {SIGKILL, SIGSTOP}) {
    b.Kill();
    const auto collector = Play(Both(), "--begin 1h");
    ASSERT_EQ(a.RunClient("wait md/edge-md0").code, 0);
    Process waiter(RollcallCommand("wait md/edge-md0 --stable-for 3s -o json --server " + Both()));
    ASSERT_TRUE(waiter.Prints("NOT_STABLE_YET"));
    Start(b);
    a.process().Signal(signal);
    EXPECT_EQ(waiter.Finish().code, 0) << waiter.Out();
    EXPECT_EQ(Rollcall("wait md/edge-md0 --timeout 0 --server " + Both()).code, 0);
    if (signal == SIGKILL) Start(a);
    a.process().Signal(SIGCONT);
    EXPECT_EQ(a.RunClient("wait md/edge-md0").code, 0)
        << "once back, it forwards to the lease holder";
  }
}

TEST_F(Replicas, DoNotCountTimeSpentFrozenAsStable) {
  Start(a);
  Start(b);
  // The pool is ready for two seconds, and then one machine is not ready for one second.
  ClusterApiObjects o(ClusterApiObjects::kV1beta2);
  o.AddCluster();
  o.AddDeployment("workers", 1);
  const auto line = [](const json& object, int second) {
    return json({{"time", absl::StrCat("2026-03-01T12:00:0", second, "Z")},
                 {"type", "MODIFIED"},
                 {"object", object}})
               .dump() +
           "\n";
  };
  std::string recording;
  for (const json& object : o.all()) recording += line(object, 0);
  const std::string recovered = line(o["workers-a-0"], 3);
  o.MakeProvisioning("workers-a-0");
  const Process collector(RollcallCommand(
      "collect --source eu --speed 1 --server " + a.address(),
      {"-f", a.files().Write("flap.jsonl", recording + line(o["workers-a-0"], 2) + recovered)}));
  Process waiter(
      RollcallCommand("wait md/workers --stable-for 3s -o json --server " + b.address()));
  ASSERT_TRUE(waiter.Prints("NOT_STABLE_YET"));
  b.process().Signal(SIGSTOP);
  ASSERT_TRUE(Eventually(
      [&] { return a.RunClient("rollouts").out.find("finished") != std::string::npos; }));
  b.process().Signal(SIGCONT);
  ASSERT_EQ(waiter.Finish().code, 0);
  const auto end_of = [this](const std::string& list) {
    return *ParseRfc3339(
        json::parse(a.RunClient(list + " -o json").out)[list][0]["endTime"].get<std::string>());
  };
  EXPECT_GE(end_of("waits") - end_of("rollouts"), absl::Seconds(3));
}

TEST_F(Replicas, KeepAStandbyCollectorOnAnotherReplica) {
  Start(a);
  Start(b);
  auto first = a.Collect("eu", FinishedPool("first"));
  ASSERT_EQ(b.RunClient("wait md/first").code, 0);
  auto second = b.Collect("eu", FinishedPool("second"));
  ASSERT_TRUE(second->Prints("on standby"));
  first.reset();
  EXPECT_EQ(a.RunClient("wait md/second").code, 0);
  second.reset();
  EXPECT_TRUE(Eventually([&] { return a.RunClient("sources forget eu").code == 0; }));
  EXPECT_TRUE(Eventually([&] {
    const Outcome status = b.RunClient("status");
    return status.code == 0 && status.out.empty();
  }));
}

TEST_F(Replicas, FailProbesAndWaitsWhileTheDatabaseIsUnreachable) {
  Start(a);
  const std::string probe = AwaitUrl(a.process()) + "readyz";
  const auto collector = a.Collect("eu", FinishedPool());
  ASSERT_EQ(a.RunClient("wait md/workers").code, 0);
  postgres.Crash();
  for (const char* words : {"wait md/workers --timeout 1s", "status md/workers", "status"}) {
    const Outcome outcome = a.RunClient(words);
    EXPECT_EQ(outcome.code, 3) << outcome;
    EXPECT_THAT(outcome.out, Not(HasSubstr("READY")));
  }
  EXPECT_EQ(Fetch(probe).status, 503);
  const auto late = a.Collect("us", FinishedPool("late"));
  ASSERT_TRUE(late->Prints("trying again"));

  postgres.Start();
  EXPECT_EQ(a.RunClient("wait md/workers md/late").code, 0);
  EXPECT_TRUE(Eventually([&] { return Fetch(probe).status == 200; }));
  EXPECT_THAT(a.process().Err(), Not(HasSubstr(PostgresServer::kPassword)));
}

TEST_F(Replicas, AreFoundThroughANameWithSeveralAddresses) {
  Start(a);
  const std::string port = a.address().substr(a.address().find(':'));
  const std::string hosts =
      a.files().Write("hosts", "127.0.0.1 rollcall.test\n127.0.0.2 rollcall.test\n");
  Process second(RollcallCommand("serve --listen 127.0.0.2" + port + " --db " + postgres.url()));
  AwaitAddress(second);
  const auto collector = a.Collect("eu", FinishedPool());
  const auto wait = [&] {
    return Process(RollcallCommand("wait md/workers --plaintext --server rollcall.test" + port),
                   {"LD_PRELOAD=libnss_wrapper.so", "NSS_WRAPPER_HOSTS=" + hosts,
                    "ASAN_OPTIONS=verify_asan_link_order=0", "NSS_WRAPPER_DISABLE_DEEPBIND=1"})
        .Finish();
  };
  // Both replicas get some of the waits.
  EXPECT_TRUE(Eventually([&] {
    EXPECT_EQ(wait().code, 0);
    const std::string here = Fetch(AwaitUrl(a.process()) + "metrics").body;
    const std::string all = postgres.Sql("SELECT count(*) FROM waits");
    return here.find("wait_duration_seconds_count") != std::string::npos &&
           here.find("count{outcome=\"ready\"} " + all + "\n") == std::string::npos;
  }));
  second.Signal(SIGKILL);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(wait().code, 0);
}

TEST_F(Replicas, NeverShowAPassword) {
  const std::string wrong =
      absl::StrReplaceAll(postgres.url(), {{PostgresServer::kPassword, "sesame"}});
  for (const std::string& url :
       {wrong, absl::StrReplaceAll(wrong, {{"sesame", "sesame%zz"}}),
        absl::StrReplaceAll(wrong, {{"sesame", "open/sesame"}}),
        absl::StrReplaceAll(wrong, {{"sesame", "open@sesame"}}), wrong + "?passwort=sesame",
        postgres.url() + "&password=sesame",
        "postgresql://127.0.0.1" + wrong.substr(wrong.rfind(':'), 6) + "?password=open@sesame",
        absl::StrReplaceAll(wrong, {{"postgresql", "pg"}}), std::string("password=sesame")}) {
    for (const char* words : {"serve --listen 127.0.0.1:0 --db", "token list --db", "db check --db",
                              "db backup x --db", "db copy none.db"}) {
      const Outcome outcome = Rollcall(words, {url});
      EXPECT_THAT(outcome.code, ::testing::AnyOf(2, 3)) << outcome;
      EXPECT_THAT(outcome.out + outcome.err, Not(HasSubstr("sesame"))) << words;
    }
  }
  EXPECT_THAT(Rollcall("token list --db", {wrong}).err,
              HasSubstr("password authentication failed"));
  const std::string bare = absl::StrReplaceAll(wrong, {{":sesame", ""}});
  EXPECT_EQ(Process(RollcallCommand("token create ci --role reader --scope * --db " + bare),
                    {absl::StrCat("PGPASSWORD=", PostgresServer::kPassword)})
                .Finish()
                .code,
            0);
}

TEST_F(Replicas, ContinueFromACopyOfASqliteHistory) {
  TestService single_node;
  const std::string writer = single_node.NewToken("eu", "--role collector --source eu");
  const std::string token =
      " --token-file " + single_node.NewToken("ops", "--role reader --scope *");
  single_node.Start();
  a.Start();
  const std::string address = a.address();
  a.Kill();
  const auto collector = Play(single_node.address() + "," + address, "--token-file " + writer);
  ASSERT_EQ(single_node.RunClient("wait md/edge-md0" + token).code, 0);
  std::map<std::string, std::string> answers;
  for (const char* words :
       {"history md/edge-md0 -o json", "rollouts md/edge-md0", "waits -o json"}) {
    const Outcome outcome = single_node.RunClient(words + token);
    ASSERT_EQ(outcome.code, 0) << outcome;
    answers[words] = outcome.out;
  }

  const std::vector<std::string> databases = {single_node.database(), postgres.url()};
  EXPECT_THAT(Rollcall("db copy", databases).err, HasSubstr("another service"));
  single_node.Kill();
  EXPECT_THAT(Rollcall("db copy", databases).err, HasSubstr("a service is using it"));
  postgres.Sql(
      "DELETE FROM replicas;"
      "CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.delay = 7; RETURN "
      "new; END';"
      "CREATE TRIGGER spoil BEFORE INSERT ON log FOR EACH ROW WHEN (new.revision = 9) EXECUTE "
      "FUNCTION spoil()");
  EXPECT_THAT(Rollcall("db copy", databases).err, HasSubstr("table log differs"));
  postgres.Sql("DROP FUNCTION spoil CASCADE");
  const Outcome copied = Rollcall("db copy", databases);
  ASSERT_EQ(copied.code, 0) << copied;
  EXPECT_THAT(copied.err, HasSubstr("100%"));
  EXPECT_THAT(Rollcall("db copy", databases).err, HasSubstr("already has"));
  EXPECT_EQ(a.RunOnDatabase("db check").code, 0);

  a.Start();
  for (const auto& [words, answer] : answers) EXPECT_EQ(a.RunClient(words + token).out, answer);
  EXPECT_EQ(a.RunClient("wait md/edge-md0" + token).code, 0) << "the collector has failed over";
  EXPECT_THAT(a.RunClient("sources -o json" + token).out,
              AllOf(HasSubstr("\"gaps\":0"), HasSubstr("\"connected\":true")));
}

TEST_F(Replicas, FollowARenameOrReloadIfTheyMissedWhatCameAfterIt) {
  Start(a);
  Start(b);
  auto collector = Play(a.address());
  ASSERT_EQ(b.RunClient("wait md/edge-md0").code, 0);
  collector.reset();
  ASSERT_TRUE(Eventually([this] { return a.RunClient("sources rename eu europe").code == 0; }));
  EXPECT_TRUE(Eventually([this] {
    return b.RunClient("status --source europe").out.find("edge-md0") != std::string::npos;
  }));

  b.process().Signal(SIGSTOP);
  ASSERT_TRUE(Eventually([this] { return a.RunClient("sources rename europe gone").code == 0; }));
  ASSERT_EQ(a.RunClient("sources forget gone").code, 0);
  b.process().Signal(SIGCONT);
  EXPECT_THAT(b.process().Finish().err, HasSubstr("renamed while this replica was behind"));
}

}  // namespace
}  // namespace rollcall::testing
