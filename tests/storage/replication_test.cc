// Several stores on one real PostgreSQL.

#include <csignal>
#include <future>
#include <thread>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "storage/postgres/postgres_store.h"
#include "tests/support/postgres_server.h"
#include "tests/support/test_service.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;

class SharedLog : public ::testing::Test {
 protected:
  SharedStore OpenReplica(absl::Duration lease = absl::Hours(1)) {
    SharedStore replica = Must(OpenPostgresStore(postgres.url(), lease));
    Must(replica.store->Load([](const NamedSourceState&) {}, [](const LogEntry&) {}));
    return replica;
  }
  static absl::Status Write(const SharedStore& replica, const std::string& source, int count = 1) {
    auto record = std::make_shared<v1::Record>();
    record->set_kind("Machine");
    record->set_uid("m");
    std::vector<LogEntry> entries(count, {.source = source, .record = record});
    NamedSourceState state{source};
    state.state.set_run("run");
    return replica.store->Append(absl::Now(), entries, {state});
  }
  static bool Acquire(const SharedStore& replica, const std::string& source) {
    return Must(replica.replication->Acquire(source, true));
  }

  PostgresServer postgres;
};

TEST_F(SharedLog, IsMigratedOnceByReplicasThatStartTogether) {
  std::vector<std::future<std::string>> epochs(6);
  for (auto& epoch : epochs)
    epoch = std::async(std::launch::async, [this] { return OpenReplica().store->epoch(); });
  epochs[0].wait();
  for (auto& epoch : epochs) EXPECT_EQ(epoch.get(), postgres.Sql("SELECT epoch FROM meta"));

  postgres.Sql("UPDATE schema_version SET version = 99");
  EXPECT_THAT(OpenPostgresStore(postgres.url()).status().ToString(),
              HasSubstr("use a newer Rollcall"));
  postgres.Sql("DROP TABLE schema_version");
  EXPECT_THAT(OpenPostgresStore(postgres.url()).status().ToString(),
              HasSubstr("another program's"));
}

TEST_F(SharedLog, FencesAWriterThatHasLostItsLease) {
  const SharedStore frozen = OpenReplica();
  const SharedStore other = OpenReplica();
  EXPECT_TRUE(IsFenced(Write(frozen, "eu")));
  ASSERT_TRUE(Acquire(frozen, "eu") && Acquire(frozen, "us"));
  ASSERT_EQ(Write(frozen, "eu"), absl::OkStatus());

  EXPECT_FALSE(Acquire(other, "eu")) << "it has not read that write";
  EXPECT_EQ(Must(other.replication->Poll()).entries.size(), 1);
  EXPECT_TRUE(other.replication->LeaseOn("eu").connected);
  ASSERT_TRUE(Acquire(other, "eu"));

  ASSERT_TRUE(frozen.replication->LeaseOn("eu").mine);
  EXPECT_TRUE(IsFenced(Write(frozen, "eu", /*count=*/0))) << "a confirmation is a write too";
  EXPECT_FALSE(frozen.replication->LeaseOn("eu").mine);
  EXPECT_EQ(Write(frozen, "us"), absl::OkStatus());
  EXPECT_EQ(postgres.Sql("SELECT count(*) FROM log"), "2");
}

TEST_F(SharedLog, ExpiresALeaseWithoutHeartbeats) {
  const SharedStore frozen = OpenReplica();
  ASSERT_TRUE(Acquire(frozen, "eu"));
  const SharedStore other = OpenReplica(absl::Milliseconds(300));
  EXPECT_TRUE(Eventually(
      [&] { return other.replication->Poll().ok() && other.replication->LeaseOn("eu").expired; }));
  EXPECT_FALSE(other.replication->LeaseOn("eu").connected);
}

TEST_F(SharedLog, IsReadCompletelyAndInOrderDespiteSlowCommits) {
  const SharedStore reader = OpenReplica();
  // Without a guard, the commits that begin later would overtake these, and be read first.
  postgres.Sql(
      "CREATE FUNCTION slow_commit() RETURNS trigger LANGUAGE plpgsql AS "
      "'BEGIN PERFORM pg_sleep(0.02); RETURN NULL; END';"
      "CREATE CONSTRAINT TRIGGER slow AFTER UPDATE ON sources INITIALLY DEFERRED FOR EACH ROW"
      " WHEN (new.name = 'slow') EXECUTE FUNCTION slow_commit()");
  constexpr int kCommits = 30;
  std::vector<std::jthread> writers;
  for (const char* source : {"slow", "eu", "us"}) {
    writers.emplace_back([this, source] {
      const SharedStore writer = OpenReplica();
      ASSERT_TRUE(Acquire(writer, source));
      for (int i = 0; i < kCommits; ++i) ASSERT_EQ(Write(writer, source, 2), absl::OkStatus());
    });
  }
  Revision last = 0;
  ASSERT_TRUE(Eventually([&] {
    for (const LogEntry& entry : Must(reader.replication->Poll()).entries)
      EXPECT_EQ(entry.revision, ++last);
    return last == 3 * 2 * kCommits;
  }));
}

TEST_F(SharedLog, DeliversAMessageOnlyAfterItsSendersEarlierWrites) {
  const SharedStore holder = OpenReplica();
  const SharedStore requester = OpenReplica();
  std::atomic<bool> woken = false;
  requester.replication->OnUpdates([&woken] { woken = true; });
  ASSERT_TRUE(Acquire(requester, "us") && Acquire(holder, "eu"));
  Must(holder.replication->Poll());
  ASSERT_EQ(Write(holder, "eu", 60'000), absl::OkStatus());
  const Replication::PeerMessage message{holder.replication->LeaseOn("us").holder, "eu", true};
  ASSERT_EQ(holder.replication->Send(message), absl::OkStatus());
  EXPECT_TRUE(Eventually([&] { return woken.load(); }));
  requester.replication->OnUpdates(nullptr);

  const Replication::Updates first = Must(requester.replication->Poll());
  EXPECT_TRUE(first.more && first.messages.empty() && first.sources.empty());
  const Replication::Updates second = Must(requester.replication->Poll());
  EXPECT_EQ(first.entries.size() + second.entries.size(), 60'000);
  EXPECT_EQ(second.messages.size(), 1);
}

TEST_F(SharedLog, DropsLeasesAfterAnOutageAndDetectsLostCommits) {
  const SharedStore replica = OpenReplica();
  ASSERT_TRUE(Acquire(replica, "eu"));
  ASSERT_EQ(Write(replica, "eu", 3), absl::OkStatus());
  postgres.Crash();
  EXPECT_TRUE(absl::IsUnavailable(Write(replica, "eu")));
  postgres.Start();
  EXPECT_FALSE(Acquire(replica, "eu")) << "until it has read the log again";
  ASSERT_TRUE(Eventually([&] { return replica.replication->Poll().ok(); }));
  EXPECT_FALSE(replica.replication->LeaseOn("eu").mine);

  // Simulates a failover to a lagging PostgreSQL standby, to which another replica has since
  // written.
  for (const char* loss :
       {"UPDATE log SET stored = stored + 1", "UPDATE sources SET version = version - 1"}) {
    const SharedStore observer = OpenReplica();
    postgres.Sql(loss);
    postgres.Start();
    EXPECT_TRUE(Eventually([&] { return absl::IsDataLoss(observer.replication->Poll().status()); }))
        << loss;
  }
}

TEST(Failover, APrimaryThatTurnsReadOnlyIsLeftForTheNewOne) {
  const PostgresServer former;
  const PostgresServer promoted;
  std::string url = former.url();
  const std::string second = promoted.url().substr(promoted.url().find('@') + 1);
  url.replace(url.rfind('/'), std::string::npos, "," + second);
  TestService service(url);
  service.Start();
  const auto collector = service.Collect("eu", FinishedPool());
  ASSERT_EQ(service.RunClient("wait md/workers").code, 0);

  service.process().Signal(SIGSTOP);
  ASSERT_EQ(Process({"sh", "-c", R"(pg_dump "$0" | psql -Xq "$1")", former.url(), promoted.url()})
                .Finish()
                .code,
            0);
  for (const char* statement :
       {"ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()"})
    ASSERT_EQ(Process({"psql", former.url(), "-Xc", statement}).Finish().code, 0);
  service.process().Signal(SIGCONT);
  EXPECT_TRUE(Eventually([&] {
    return service.RunClient("wait md/workers").code == 0 &&
           std::stoi(promoted.Sql("SELECT count(*) FROM waits")) > 1;
  }));
}

}  // namespace
}  // namespace rollcall::testing
