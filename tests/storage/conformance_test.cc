// Conformance tests for every Store and GrantStore. The retention and history tests also run on
// both databases.

#include <random>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "rollcall/v1/past.pb.h"
#include "services/common/times.h"
#include "tests/support/any_database.h"

namespace rollcall::testing {
namespace {

using ::testing::ElementsAre;
using Type = LogEntry::Type;

class AnyStore : public ::testing::TestWithParam<AnyDatabase::Kind> {
 protected:
  AnyStore() { Reopen(); }

  // Reopens the store, and returns each live object's generation, by uid.
  std::map<std::string, int64_t> Reopen() {
    opened = {};
    opened = database.Open();
    std::map<std::string, int64_t> current;
    sources.clear();
    last = Must(store().Load(
        [this](const NamedSourceState& source) { sources[source.name] = source.state.run(); },
        [&current](const LogEntry& entry) {
          if (entry.IsDelta()) current[entry.record->uid()] = entry.record->generation();
          if (entry.IsDeletion()) current.erase(entry.record->uid());
        }));
    if (opened.replication != nullptr) Must(opened.replication->Acquire("eu", true));
    return current;
  }
  Store& store() const { return *opened.store; }

  static LogEntry Entry(Type type, int machine, int64_t generation) {
    auto record = std::make_shared<v1::Record>();
    record->set_kind("Machine");
    record->set_name(absl::StrCat("m", machine));
    record->set_uid(record->name());
    record->mutable_owner()->set_uid(absl::StrCat("pool", machine % 3));
    record->set_generation(generation);
    LogEntry entry{.type = type,
                   .source = "eu",
                   .observed = absl::FromUnixSeconds(generation),
                   .record = record};
    if (!entry.IsDelta()) entry.pool_entry = std::make_shared<PoolEntry>();
    return entry;
  }
  void Append(int64_t second, std::vector<LogEntry> entries) {
    ASSERT_EQ(store().Append(absl::FromUnixSeconds(second), entries, {}), absl::OkStatus());
  }

  AnyDatabase database{GetParam()};
  SharedStore opened;
  std::map<std::string, std::string> sources;
  Revision last = 0;
};

INSTANTIATE_TEST_SUITE_P(On, AnyStore, ::testing::ValuesIn(AnyDatabase::kAll),
                         AnyDatabase::NameOf());

// Long enough to pass a checkpoint and several buckets of the index.
TEST_P(AnyStore, AgreesWithAModelThroughRandomChangesAndReopenings) {
  std::mt19937 random(7);
  std::map<std::string, int64_t> current;
  std::vector<int64_t> of_pool_one;
  int64_t generation = 0;
  const std::string epoch = store().epoch();
  for (const int commits : {3, 50, 2}) {
    for (int commit = 0; commit < commits; ++commit) {
      std::vector<LogEntry> entries;
      for (int i = 0; i < 500; ++i) {
        const int machine = static_cast<int>(random() % 90);
        const LogEntry& entry = entries.emplace_back(
            Entry(random() % 5 == 0 ? Type::kDeleted : Type::kChanged, machine, ++generation));
        current[entry.record->uid()] = generation;
        if (entry.IsDeletion()) current.erase(entry.record->uid());
        if (machine % 3 == 1) of_pool_one.push_back(generation);
      }
      ASSERT_EQ(store().Append(absl::UnixEpoch(), entries, {}), absl::OkStatus());
      ASSERT_EQ(entries.back().revision, generation);
    }
    ASSERT_EQ(Reopen(), current);
    ASSERT_EQ(last, generation);
  }
  EXPECT_EQ(store().epoch(), epoch);

  KnownObject pool{.source = "eu"};
  pool.record.set_uid("pool1");
  std::vector<int64_t> read;
  for (Store::Page page{.more = true}; page.more;) {
    page = Must(store().ReadHistory({pool}, page.read_to, absl::InfinitePast(), 777));
    for (const LogEntry& entry : page.entries) read.push_back(entry.record->generation());
  }
  EXPECT_EQ(read, of_pool_one);
  EXPECT_EQ(Must(store().FindObjects("machine", "")).size(), 90);
  EXPECT_EQ(Must(store().ReadSource("eu", generation - 5, 100)).entries.size(), 5);
  EXPECT_EQ(Must(store().ReadSource("us", 0, 100)).entries.size(), 0);

  while (Must(store().Prune(absl::InfiniteFuture(), 3000))) {
  }
  EXPECT_EQ(Reopen(), current);
  EXPECT_EQ(last, generation);
  EXPECT_EQ(Must(store().FindObjects("Machine", "")).size(), current.size());
  EXPECT_EQ(Must(store().ReadSource("eu", 0, 1000)).entries.size(), current.size());
}

TEST_P(AnyStore, FindsAPoolsHistoryAmongManyOtherEntries) {
  const auto append_others = [this](int64_t second) {
    Append(second, std::vector<LogEntry>(9'000, Entry(Type::kChanged, 2, second)));
  };
  const auto append_verdict = [this](int64_t second) {
    LogEntry machine_list = Entry(Type::kMachineList, 1, second);
    auto full_list = std::make_shared<PoolEntry>();
    full_list->mutable_roster()->set_whole(true);
    machine_list.pool_entry = full_list;
    Append(second, {machine_list, Entry(Type::kVerdict, 1, second)});
  };
  const KnownObject pool{"eu", *Entry(Type::kAdded, 1, 0).record};
  const auto generation_at = [&](int64_t second) {
    int64_t generation = 0;
    const absl::Time time = absl::FromUnixSeconds(second);
    EXPECT_TRUE(store()
                    .ReadPool(pool, time, time,
                              [&generation](const LogEntry& entry) {
                                if (entry.IsDelta()) generation = entry.record->generation();
                              })
                    .ok());
    return generation;
  };
  for (const int64_t edit : {100, 500, 900}) {
    Append(edit, {Entry(Type::kChanged, 1, edit)});
    append_others(edit + 100);
    append_verdict(edit + 200);
    EXPECT_EQ(generation_at(edit + 200), edit) << "before a checkpoint";
    Reopen();
    EXPECT_EQ(generation_at(edit + 200), edit);
  }
  EXPECT_EQ(generation_at(400), 100);
  EXPECT_EQ(generation_at(800), 500);

  std::vector<int64_t> times;
  for (const LogEntry& entry :
       Must(store().ReadHistory({pool}, 0, absl::FromUnixSeconds(500), 100)).entries)
    times.push_back(absl::ToUnixSeconds(entry.observed));
  EXPECT_THAT(times, ElementsAre(500, 700, 900, 1100));
}

TEST_P(AnyStore, StoresAllOfACommitOrNone) {
  std::vector<LogEntry> entries = {Entry(Type::kAdded, 1, 1), Entry(Type::kVerdict, 2, 1)};
  NamedSourceState source{.name = "eu"};
  source.state.set_run("first");
  EXPECT_FALSE(store().Append(absl::UnixEpoch(), entries, {source}).ok());
  EXPECT_TRUE(Reopen().empty());
  EXPECT_TRUE(sources.empty());
  entries.pop_back();
  EXPECT_EQ(store().Append(absl::UnixEpoch(), entries, {source}), absl::OkStatus());
  EXPECT_EQ(Reopen().size(), 1);
  EXPECT_EQ(sources["eu"], "first");
}

TEST_P(AnyStore, AcceptsAnyTextInARecord) {
  std::mt19937 random(1);
  std::string long_name(100'000, ' ');
  for (char& c : long_name) c = static_cast<char>('a' + random() % 26);
  for (const std::string& name :
       {long_name, std::string("a\0b", 3),
        // The hash that PostgreSQL stores in place of the previous name.
        std::string("sha256:59b271ae1bbcb1d31d41929817f4b16fb439eb4f31520b5ad1d5ce98920a7138"),
        std::string("'); DROP TABLE log; -- ü?")}) {
    LogEntry entry = Entry(Type::kAdded, 1, 1);
    v1::Record record = *entry.record;
    record.set_name(name);
    record.set_uid(name);
    record.mutable_owner()->set_uid(name + "'s owner");
    entry.record = std::make_shared<v1::Record>(record);
    Append(1, {entry, entry});
    const std::vector<KnownObject> found = Must(store().FindObjects("MACHINE", name));
    ASSERT_EQ(found.size(), 1);
    EXPECT_TRUE(found[0].record.uid() == name);
    EXPECT_EQ(Must(store().ReadHistory(found, 0, absl::InfinitePast(), 10)).entries.size(), 2);
  }
}

TEST_P(AnyStore, PruningKeepsAReaddedObjectAndTheLatestTwentyRollouts) {
  Append(1, {Entry(Type::kAdded, 1, 1), Entry(Type::kDeleted, 1, 2)});
  Append(100, {Entry(Type::kAdded, 1, 3)});
  for (int start = 1; start <= 25; ++start) {
    for (const Type type : {Type::kRollout, Type::kRolloutEnded}) {
      LogEntry entry = Entry(type, 1, 100);
      auto pool_entry = std::make_shared<PoolEntry>();
      pool_entry->mutable_rollout()->mutable_start_time()->set_seconds(start);
      entry.pool_entry = pool_entry;
      Append(100, {entry});
    }
  }
  const auto rollouts = [this] {
    std::vector<int64_t> starts;
    EXPECT_EQ(store().ReadRollouts({}, {}, absl::InfinitePast(),
                                   [&starts](Store::RolloutCursor place, const LogEntry& entry) {
                                     starts.push_back(place.start / 1000);
                                     return entry.type == Type::kRolloutEnded;
                                   }),
              absl::OkStatus());
    return absl::StrCat(starts.size(), " from ", starts.at(0));
  };
  Must(store().Prune(absl::FromUnixSeconds(50), 100));
  EXPECT_EQ(rollouts(), "25 from 25");
  Must(store().Prune(absl::FromUnixSeconds(200), 100));
  EXPECT_EQ(rollouts(), "20 from 25");
  EXPECT_EQ(Reopen()["m1"], 3);
}

TEST_P(AnyStore, ReturnsWaitsNewestFirstUntilTheyArePruned) {
  std::vector<v1::FinishedWait> waits(600);
  for (int i = 0; i < 600; ++i) waits[i].mutable_end_time()->set_seconds(i);
  ASSERT_EQ(store().AppendWaits(waits), absl::OkStatus());
  while (Must(store().Prune(absl::FromUnixSeconds(50), 20))) {
  }
  int64_t expected = 600;
  ASSERT_EQ(store().ReadWaits(
                INT64_MAX, absl::InfinitePast(), absl::InfiniteFuture(),
                [&](v1::FinishedWait& wait) { return wait.end_time().seconds() == --expected; }),
            absl::OkStatus());
  EXPECT_EQ(expected, 50);
}

TEST_P(AnyStore, ReturnsWaitsInARangeOfTimeOrAfterAnId) {
  std::vector<v1::FinishedWait> waits(5);
  for (int i = 0; i < 5; ++i) waits[i].mutable_end_time()->set_seconds(10 * i);
  ASSERT_EQ(store().AppendWaits(waits), absl::OkStatus());
  std::vector<int64_t> ids;
  const auto collect = [&ids](v1::FinishedWait& wait) {
    ids.push_back(wait.id());
    return true;
  };
  ASSERT_EQ(
      store().ReadWaits(INT64_MAX, absl::FromUnixSeconds(10), absl::FromUnixSeconds(30), collect),
      absl::OkStatus());
  EXPECT_THAT(ids, ElementsAre(3, 2));
  ids.clear();
  for (v1::FinishedWait& wait : Must(store().ReadWaitsAfter(2, 2))) collect(wait);
  EXPECT_THAT(ids, ElementsAre(3, 4));
}

TEST_P(AnyStore, LeasesARouteToOneHolderAndFencesTheOneBefore) {
  const auto at = [](int seconds) { return absl::FromUnixSeconds(seconds); };
  const std::unique_ptr<RouteStore> routes = Must(OpenRoutes(database.name()));
  EXPECT_EQ(Must(routes->Acquire("chat", "a", at(0), at(20))), "");
  ASSERT_EQ(routes->Save("chat", "a", "first", at(25)), absl::OkStatus());
  EXPECT_EQ(Must(routes->Acquire("chat", "b", at(24), at(44))), std::nullopt);
  EXPECT_EQ(Must(routes->Acquire("chat", "b", at(25), at(45))), "first");
  EXPECT_TRUE(absl::IsAborted(routes->Save("chat", "a", "late", at(50))));

  ASSERT_EQ(routes->DeleteUnused({"chat"}, at(100)), absl::OkStatus());
  ASSERT_EQ(routes->DeleteUnused({}, at(45)), absl::OkStatus());
  EXPECT_EQ(Must(routes->Acquire("chat", "b", at(30), at(45))), "first");
  ASSERT_EQ(routes->DeleteUnused({}, at(46)), absl::OkStatus());
  EXPECT_EQ(Must(routes->Acquire("chat", "a", at(46), at(66))), "");
}

TEST_P(AnyStore, StoresGrantsAndFreesANameOnceRevoked) {
  const std::unique_ptr<GrantStore> grants = database.OpenGrants();
  const Grant grant{.name = "ci", .credential = "sha256:a", .scopes = {"eu", "us/shop"}};
  ASSERT_EQ(grants->Add(grant), absl::OkStatus());
  EXPECT_TRUE(absl::IsAlreadyExists(grants->Add(grant)));
  EXPECT_THAT(Must(database.OpenGrants()->Find("sha256:a")).value().scopes,
              ElementsAre("eu", "us/shop"));
  ASSERT_EQ(grants->Revoke("ci", absl::UnixEpoch()), absl::OkStatus());
  EXPECT_TRUE(absl::IsNotFound(grants->Revoke("ci", absl::UnixEpoch())));
  EXPECT_FALSE(Must(grants->Find("sha256:a")).has_value());
  ASSERT_EQ(grants->Add(grant), absl::OkStatus());
  const std::vector<Grant> all = Must(grants->List());
  EXPECT_TRUE(all.size() == 2 && all[0].revoked && !all[1].revoked && all[0].id < all[1].id);
}

}  // namespace
}  // namespace rollcall::testing
