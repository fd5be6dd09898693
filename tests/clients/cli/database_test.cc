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
    served.Start();
    collector = served.Collect("eu", FinishedPool());
    ASSERT_EQ(served.Ask("wait md/workers").code, 0);
  }
  void Stop() {
    served.process().Signal(SIGTERM);
    ASSERT_EQ(served.process().Finish().code, 0);
  }
  void ExpectRefusal(const std::string& cause) {
    const std::string before = ReadFile(served.database());
    const Outcome outcome = served.Tend("serve --listen 127.0.0.1:0");
    EXPECT_EQ(outcome.code, 2);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_TRUE(ReadFile(served.database()) == before) << cause;
  }
  void Sql(const std::string& script) {
    ASSERT_TRUE(Must(sqlite::Connection::Open(served.database(), false))->RunScript(script).ok());
  }

  TestService served;
  std::unique_ptr<Process> collector;
  std::string backup = served.files().Path("backup.db");
};

TEST_F(Database, AfterARestoreCollectorsSendWhatTheBackupLacks) {
  Fill();
  ASSERT_EQ(served.Tend("db backup " + backup).code, 0);
  EXPECT_EQ(served.Tend("db check").code, 0);
  EXPECT_THAT(served.Tend("db backup " + backup).err, HasSubstr("exists already"));
  EXPECT_EQ(served.Tend("db backup " + backup + "-wal").code, 2);
  collector = nullptr;
  collector = served.Collect("eu", FinishedPool("successors"));
  const auto newcomer = served.Collect("us", FinishedPool("newcomers"));
  ASSERT_EQ(served.Ask("wait md/successors md/newcomers").code, 0);
  EXPECT_THAT(served.Tend("db restore " + backup).err, HasSubstr("another service is using it"));

  served.Kill();
  std::filesystem::rename(served.database(), served.files().Path("on-a-volume.db"));
  std::filesystem::create_symlink("on-a-volume.db", served.database());
  for (const char* suffix : {"-wal", "-shm"})
    std::filesystem::rename(served.database() + suffix,
                            served.files().Path("on-a-volume.db") + suffix);
  EXPECT_THAT(served.Tend("db restore " + backup).out, HasSubstr("what it held is now in"));
  EXPECT_TRUE(std::filesystem::is_symlink(served.database()));
  served.Start();
  EXPECT_EQ(served.Ask("wait md/successors md/newcomers").code, 0);
  EXPECT_THAT(served.Ask("history md/workers").out, AllOf(HasSubstr("READY"), HasSubstr("gone")));
}

TEST_F(Database, ThatIsInUseDamagedNewerOrForeignIsRefusedAndLeftAsItIs) {
  Fill();
  ExpectRefusal("another service is using it");
  Stop();
  const std::string sound = ReadFile(served.database());
  Sql("PRAGMA user_version = 99");
  ExpectRefusal("use a newer Rollcall");
  Sql("PRAGMA application_id = 7");
  ExpectRefusal("another program's");

  for (const std::string& damaged : {std::string(sound).replace(sound.size() - 4096, 200, 200, 'x'),
                                     sound.substr(0, sound.size() / 2), std::string(5000, 'x')}) {
    served.files().Write("rollcall.db", damaged);
    ExpectRefusal("restore it from a backup");
    EXPECT_EQ(served.Tend("db check").code, 2);
    EXPECT_EQ(served.Tend("db backup " + backup).code, 2);
    EXPECT_FALSE(std::filesystem::exists(backup));
  }
}

// Each is from a build of its time, which has collected a recording and served a wait. A new
// migration needs one.
TEST_F(Database, OfEverySchemaVersionOpensWithItsHistory) {
  for (size_t version = 1; version <= sqlite::Migrations().size(); ++version) {
    const std::string saved = SourcePath(absl::StrCat("tests/data/databases/", version, ".db.gz"));
    const Outcome unpacked = Process({"gzip", "-dc", saved}).Finish();
    ASSERT_EQ(unpacked.code, 0) << unpacked.err;
    served.files().Write("rollcall.db", unpacked.out);
    ASSERT_EQ(Must(sqlite::VersionOf(*Must(sqlite::Connection::Open(served.database(), false)))),
              version);
    EXPECT_EQ(served.Tend("db check").code, 0) << "before it is migrated, as a backup would be";
    served.Start("--retention 36500d");
    EXPECT_THAT(served.Ask("history machinedeployments --all").out,
                AllOf(HasSubstr("PROGRESSING"), HasSubstr("gone"), HasSubstr("READY")));
    EXPECT_THAT(served.Ask("status").out, HasSubstr("machinedeployment"));
    EXPECT_EQ(served.Tend("db check").code, 0);
    Stop();
  }
}

TEST_F(Database, ThatCannotGrowMakesTheServiceUnhealthyUntilItCan) {
  served.Start("--http 127.0.0.1:0", {"prlimit", "--fsize=400000:unlimited"});
  const ClientOptions options{.server = served.address()};
  EXPECT_TRUE(IsServing(options));
  Snapshot large = FinishedPool();
  large["workers"]["metadata"]["labels"]["padding"] = std::string(1'000'000, 'x');
  collector = served.Collect("eu", large);
  ASSERT_TRUE(Eventually([&] { return !IsServing(options); }));
  EXPECT_NE(served.Ask("status md/workers").code, 0);
  EXPECT_EQ(Fetch(AwaitUrl(served.process()) + "readyz").status, 503);

  ASSERT_EQ(
      Process({"prlimit", "--fsize=unlimited", "--pid", std::to_string(served.process().pid())})
          .Finish()
          .code,
      0);
  EXPECT_EQ(served.Ask("wait md/workers").code, 0);
  EXPECT_TRUE(Eventually([&] { return IsServing(options); }));
}

TEST_F(Database, ForgetsASourceOnlyOnceItsCollectorIsGone) {
  Fill();
  EXPECT_THAT(served.Ask("sources forget eu").err, HasSubstr("stop that first"));
  EXPECT_THAT(served.Ask("sources forget mars").err, HasSubstr("no source is named"));
  collector = nullptr;
  ASSERT_TRUE(Eventually([this] { return served.Ask("sources forget eu").code == 0; }));
  for (int start = 0; start < 2; ++start) {
    EXPECT_THAT(served.Ask("sources -o json").out, Not(HasSubstr("\"eu\"")));
    EXPECT_THAT(served.Ask("status").out, Not(HasSubstr("workers")));
    served.Start();
  }
  collector = served.Collect("eu", FinishedPool());
  EXPECT_EQ(served.Ask("wait md/workers").code, 0);
}

}  // namespace
}  // namespace rollcall::testing
