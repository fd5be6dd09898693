#include "storage/sqlite/sqlite_store.h"

#include <gmock/gmock.h>

#include "storage/sqlite/schema.h"
#include "tests/support/environment.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;

class SqliteStore : public ::testing::Test {
 protected:
  void Sql(const std::string& script) {
    ASSERT_TRUE(Must(sqlite::Connection::Open(path, false))->RunScript(script).ok());
  }
  // Expects opening to fail with `code` and leave the file unchanged. Returns the error.
  std::string OpenError(absl::StatusCode code = absl::StatusCode::kFailedPrecondition) {
    const std::string before = ReadFile(path);
    const absl::Status status = OpenSqliteStore(path).status();
    EXPECT_EQ(status.code(), code) << status;
    EXPECT_EQ(ReadFile(path), before);
    return status.ToString();
  }

  Scratch scratch;
  std::string path = scratch.Path("rollcall.db");
};

TEST_F(SqliteStore, IsDurableInWalMode) {
  const auto database = Must(sqlite::Connection::Open(path, false));
  ASSERT_TRUE(sqlite::Migrate(*database, sqlite::Migrations()).ok());
  EXPECT_EQ(Must(database->QueryInt("SELECT journal_mode = 'wal' FROM pragma_journal_mode")), 1);
  EXPECT_EQ(Must(database->QueryInt("PRAGMA synchronous")), 2);
}

TEST_F(SqliteStore, MigratesAtomicallyFromItsCurrentVersion) {
  const std::string epoch = Must(OpenSqliteStore(path))->epoch();
  const auto database = Must(sqlite::Connection::Open(path, false));
  std::vector<const char*> migrations(sqlite::Migrations().begin(), sqlite::Migrations().end());
  migrations.insert(migrations.end(), {"CREATE TABLE later AS SELECT epoch FROM meta", "not SQL"});
  EXPECT_FALSE(sqlite::Migrate(*database, migrations).ok());
  EXPECT_EQ(Must(database->QueryInt("PRAGMA user_version")), sqlite::Migrations().size());
  migrations.pop_back();
  ASSERT_TRUE(sqlite::Migrate(*database, migrations).ok());
  EXPECT_EQ(Must(database->QueryInt("SELECT count(*) FROM later WHERE epoch = ?", {epoch})), 1);
}

TEST_F(SqliteStore, RefusesADatabaseFromANewerRelease) {
  Must(OpenSqliteStore(path));
  Sql("PRAGMA user_version = 99");
  EXPECT_THAT(OpenError(), HasSubstr("use a newer Rollcall"));
}

TEST_F(SqliteStore, RefusesAnotherProgramsFile) {
  Sql("CREATE TABLE recipes (name)");
  EXPECT_THAT(OpenError(), HasSubstr("another program's"));
  scratch.Write("rollcall.db", std::string(5000, 'x'));
  EXPECT_THAT(OpenError(absl::StatusCode::kDataLoss), HasSubstr("not a database"));
}

TEST_F(SqliteStore, RefusesASecondService) {
  const auto first = Must(OpenSqliteStore(path));
  EXPECT_THAT(OpenError(), HasSubstr("another service"));
}

}  // namespace
}  // namespace rollcall::testing
