#include "storage/sqlite/sqlite_store.h"

#include <random>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "storage/sqlite/schema.h"
#include "tests/support/environment.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;
using Type = LogEntry::Type;

class SqliteStore : public ::testing::Test {
 protected:
  static LogEntry Entry(Type type, int machine, int64_t generation) {
    auto record = std::make_shared<v1::Record>();
    record->set_kind("Machine");
    record->set_name(absl::StrCat("m", machine));
    record->set_uid(record->name());
    record->mutable_owner()->set_uid(absl::StrCat("pool", machine % 3));
    record->set_generation(generation);
    return {.type = type,
            .source = "eu",
            .observed = absl::FromUnixSeconds(generation),
            .record = record};
  }
  void Sql(const std::string& script) {
    ASSERT_TRUE(Must(sqlite::Connection::Open(path, false))->RunScript(script).ok());
  }
  // The refusal, which must leave the file as it was.
  std::string Refusal() {
    const std::string before = ReadFile(path);
    const absl::Status status = OpenSqliteStore(path).status();
    EXPECT_EQ(ReadFile(path), before);
    return status.ToString();
  }

  Scratch scratch;
  std::string path = scratch.Path("rollcall.db");
};

// Long enough to pass a checkpoint and several buckets of the index.
TEST_F(SqliteStore, AgreesWithAModelThroughRandomChangesAndReopenings) {
  std::mt19937 random(7);
  std::map<std::string, int64_t> present;
  std::vector<int64_t> of_pool_one;
  int64_t generation = 0;
  for (const int commits : {3, 50, 2}) {
    const auto store = Must(OpenSqliteStore(path));
    std::map<std::string, int64_t> loaded;
    const Revision last = Must(store->Load([](const NamedSourceState&) {},
                                           [&loaded](const LogEntry& entry) {
                                             if (!entry.IsDeletion())
                                               loaded[entry.record->uid()] =
                                                   entry.record->generation();
                                           }));
    ASSERT_EQ(loaded, present);
    ASSERT_EQ(last, generation);
    for (int commit = 0; commit < commits; ++commit) {
      std::vector<LogEntry> entries;
      for (int i = 0; i < 500; ++i) {
        const int machine = static_cast<int>(random() % 90);
        const LogEntry& entry = entries.emplace_back(
            Entry(random() % 5 == 0 ? Type::kDeleted : Type::kChanged, machine, ++generation));
        present[entry.record->uid()] = generation;
        if (entry.IsDeletion()) present.erase(entry.record->uid());
        if (machine % 3 == 1) of_pool_one.push_back(generation);
      }
      ASSERT_TRUE(store->Append(absl::UnixEpoch(), entries, {}).ok());
      ASSERT_EQ(entries.back().revision, generation);
    }
  }

  const auto store = Must(OpenSqliteStore(path));
  KnownObject pool{.source = "eu"};
  pool.record.set_uid("pool1");
  std::vector<int64_t> read;
  for (Store::Page page{.more = true}; page.more;) {
    page = Must(store->ReadHistory({pool}, page.read_to, absl::InfinitePast(), 777));
    for (const LogEntry& entry : page.entries) read.push_back(entry.record->generation());
  }
  EXPECT_EQ(read, of_pool_one);
  EXPECT_EQ(Must(store->FindObjects("machine", "")).size(), 90);
}

TEST_F(SqliteStore, StoresAllOfACommitOrNone) {
  const auto store = Must(OpenSqliteStore(path));
  std::vector<LogEntry> entries = {Entry(Type::kAdded, 1, 1), Entry(Type::kVerdict, 2, 1)};
  entries[1].judgement = std::make_shared<v1::Judgement>();
  EXPECT_FALSE(store->Append(absl::UnixEpoch(), entries, {{.name = "eu"}}).ok());
  int seen = 0;
  Must(store->Load([&seen](const NamedSourceState&) { ++seen; },
                   [&seen](const LogEntry&) { ++seen; }));
  EXPECT_EQ(seen, 0);
}

TEST_F(SqliteStore, IsDurableInWalMode) {
  const auto database = Must(sqlite::Connection::Open(path, false));
  ASSERT_TRUE(sqlite::Migrate(*database, sqlite::Migrations()).ok());
  EXPECT_EQ(Must(database->Number("SELECT journal_mode = 'wal' FROM pragma_journal_mode")), 1);
  EXPECT_EQ(Must(database->Number("PRAGMA synchronous")), 2);
}

TEST_F(SqliteStore, MigratesFromWhereItIsAndWhollyOrNotAtAll) {
  const std::string epoch = Must(OpenSqliteStore(path))->epoch();
  const auto database = Must(sqlite::Connection::Open(path, false));
  std::vector<const char*> migrations(sqlite::Migrations().begin(), sqlite::Migrations().end());
  migrations.insert(migrations.end(), {"CREATE TABLE later AS SELECT epoch FROM meta", "not SQL"});
  EXPECT_FALSE(sqlite::Migrate(*database, migrations).ok());
  EXPECT_EQ(Must(database->Number("PRAGMA user_version")), sqlite::Migrations().size());
  migrations.pop_back();
  ASSERT_TRUE(sqlite::Migrate(*database, migrations).ok());
  EXPECT_EQ(Must(database->Number("SELECT count(*) FROM later WHERE epoch = ?", {epoch})), 1);
}

TEST_F(SqliteStore, RefusesADatabaseFromANewerRelease) {
  Must(OpenSqliteStore(path));
  Sql("PRAGMA user_version = 99");
  EXPECT_THAT(Refusal(), HasSubstr("use a newer Rollcall"));
}

TEST_F(SqliteStore, RefusesAnotherProgramsFile) {
  Sql("CREATE TABLE recipes (name)");
  EXPECT_THAT(Refusal(), HasSubstr("another program's"));
  scratch.Write("rollcall.db", std::string(5000, 'x'));
  EXPECT_THAT(Refusal(), HasSubstr("not a database"));
}

TEST_F(SqliteStore, RefusesASecondService) {
  const auto first = Must(OpenSqliteStore(path));
  EXPECT_THAT(Refusal(), HasSubstr("another service"));
}

}  // namespace
}  // namespace rollcall::testing
