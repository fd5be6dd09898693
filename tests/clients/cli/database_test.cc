// Backup, restore and the refusal of bad files, with real processes.

#include <csignal>
#include <filesystem>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "storage/sqlite/schema.h"
#include "tests/support/raw_call.h"
#include "tests/support/test_service.h"
#include "tests/support/web_client.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Database : public ::testing::Test {
 protected:
  void Fill() {
    service.Start();
    collector = service.Collect("eu", FinishedPool());
    ASSERT_EQ(service.RunClient("wait md/workers").code, 0);
  }
  void Stop() {
    service.process().Signal(SIGTERM);
    ASSERT_EQ(service.process().Finish().code, 0);
  }
  void ExpectRefusal(const std::string& cause) {
    const std::string before = ReadFile(service.database());
    ExpectError(service.RunOnDatabase("serve --listen 127.0.0.1:0"), 2, cause);
    EXPECT_TRUE(ReadFile(service.database()) == before) << cause;
  }
  static void ExpectError(const Outcome& outcome, int code, const std::string& cause) {
    EXPECT_EQ(outcome.code, code) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  void Sql(const std::string& script) {
    ASSERT_TRUE(Must(sqlite::Connection::Open(service.database(), false))->RunScript(script).ok());
  }

  TestService service;
  std::unique_ptr<Process> collector;
  std::string backup = service.files().Path("backup.db");
};

TEST_F(Database, AfterARestoreCollectorsSendWhatTheBackupLacks) {
  Fill();
  ASSERT_EQ(service.RunOnDatabase("db backup " + backup).code, 0);
  EXPECT_EQ(service.RunOnDatabase("db check").code, 0);
  ExpectError(service.RunOnDatabase("db backup " + backup), 2, "exists already");
  EXPECT_EQ(service.RunOnDatabase("db backup " + backup + "-wal").code, 2);
  collector = nullptr;
  collector = service.Collect("eu", FinishedPool("successors"));
  const auto newcomer = service.Collect("us", FinishedPool("newcomers"));
  ASSERT_EQ(service.RunClient("wait md/successors md/newcomers").code, 0);
  ExpectError(service.RunOnDatabase("db restore " + backup), 2, "another service is using it");

  service.Kill();
  std::filesystem::rename(service.database(), service.files().Path("on-a-volume.db"));
  std::filesystem::create_symlink("on-a-volume.db", service.database());
  for (const char* suffix : {"-wal", "-shm"})
    std::filesystem::rename(service.database() + suffix,
                            service.files().Path("on-a-volume.db") + suffix);
  EXPECT_THAT(service.RunOnDatabase("db restore " + backup).out,
              HasSubstr("the previous database is now in"));
  EXPECT_TRUE(std::filesystem::is_symlink(service.database()));
  service.Start();
  EXPECT_EQ(service.RunClient("wait md/successors md/newcomers").code, 0);
  EXPECT_THAT(service.RunClient("history md/workers").out,
              AllOf(HasSubstr("READY"), HasSubstr("gone")));
}

TEST_F(Database, ThatIsInUseDamagedNewerOrForeignIsRefusedAndLeftAsItIs) {
  Fill();
  ExpectRefusal("another service is using it");
  Stop();
  const int64_t log_page =
      Must(Must(sqlite::Connection::Open(service.database(), false))
               ->QueryInt("SELECT rootpage FROM sqlite_schema WHERE name = 'log'"));
  const std::string intact = ReadFile(service.database());
  Sql("PRAGMA user_version = 99");
  ExpectRefusal("use a newer Rollcall");
  Sql("PRAGMA application_id = 7");
  ExpectRefusal("another program's");

  for (const std::string& damaged :
       {std::string(intact).replace((log_page - 1) * 4096, 200, 200, 'x'),
        intact.substr(0, intact.size() / 2), std::string(5000, 'x')}) {
    service.files().Write("rollcall.db", damaged);
    ExpectRefusal("restore it from a backup");
    EXPECT_EQ(service.RunOnDatabase("db check").code, 2);
    EXPECT_EQ(service.RunOnDatabase("db backup " + backup).code, 2);
    EXPECT_FALSE(std::filesystem::exists(backup));
  }
}

// Each file was written by a build with that schema version, which collected a recording and served
// a wait. Add a file with each new migration.
TEST_F(Database, OfEverySchemaVersionOpensWithItsHistory) {
  for (size_t version = 1; version <= sqlite::Migrations().size(); ++version) {
    const std::string saved = SourcePath(absl::StrCat("tests/data/databases/", version, ".db.gz"));
    const Outcome decompressed = Process({"gzip", "-dc", saved}).Finish();
    ASSERT_EQ(decompressed.code, 0) << decompressed.err;
    service.files().Write("rollcall.db", decompressed.out);
    ASSERT_EQ(Must(sqlite::VersionOf(*Must(sqlite::Connection::Open(service.database(), false)))),
              version);
    EXPECT_EQ(service.RunOnDatabase("db check").code, 0)
        << "before it is migrated, as a backup would be";
    service.Start("--retention 36500d");
    EXPECT_THAT(service.RunClient("history machinedeployments --all").out,
                AllOf(HasSubstr("PROGRESSING"), HasSubstr("gone"), HasSubstr("READY")));
    EXPECT_THAT(service.RunClient("status").out, HasSubstr("machinedeployment"));
    EXPECT_EQ(service.RunOnDatabase("db check").code, 0);
    Stop();
  }
}

TEST_F(Database, ThatCannotGrowMakesTheServiceUnhealthyUntilItCan) {
  service.Start("--http 127.0.0.1:0", {"prlimit", "--fsize=400000:unlimited"});
  const ClientOptions options{.server = service.address()};
  EXPECT_TRUE(IsServing(options));
  Snapshot large = FinishedPool();
  large["workers"]["metadata"]["labels"]["padding"] = std::string(1'000'000, 'x');
  collector = service.Collect("eu", large);
  ASSERT_TRUE(Eventually([&] { return !IsServing(options); }));
  EXPECT_EQ(service.RunClient("status md/workers").code, 3);
  EXPECT_EQ(Fetch(AwaitUrl(service.process()) + "readyz").status, 503);

  ASSERT_EQ(
      Process({"prlimit", "--fsize=unlimited", "--pid", std::to_string(service.process().pid())})
          .Finish()
          .code,
      0);
  EXPECT_EQ(service.RunClient("wait md/workers").code, 0);
  EXPECT_TRUE(Eventually([&] { return IsServing(options); }));
}

TEST_F(Database, ForgetsASourceOnlyOnceItsCollectorIsGone) {
  Fill();
  ExpectError(service.RunClient("sources forget eu"), 3, "stop that first");
  ExpectError(service.RunClient("sources forget mars"), 2, "no source is named");
  collector = nullptr;
  ASSERT_TRUE(Eventually([this] { return service.RunClient("sources forget eu").code == 0; }));
  for (int start = 0; start < 2; ++start) {
    const Outcome sources = service.RunClient("sources -o json");
    EXPECT_EQ(sources.code, 0) << sources;
    EXPECT_THAT(sources.out, Not(HasSubstr("\"eu\"")));
    const Outcome status = service.RunClient("status");
    EXPECT_EQ(status.code, 0) << status;
    EXPECT_THAT(status.out, Not(HasSubstr("workers")));
    service.Start();
  }
  collector = service.Collect("eu", FinishedPool());
  EXPECT_EQ(service.RunClient("wait md/workers").code, 0);
}

}  // namespace
}  // namespace rollcall::testing
