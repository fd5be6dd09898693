// The schema's cost: durable appends beside bare SQLite, and bytes on disk.

#include <filesystem>

#include <absl/strings/str_cat.h>
#include <benchmark/benchmark.h>

#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "storage/sqlite/connection.h"
#include "storage/sqlite/sqlite_store.h"
#include "tests/support/judging.h"

namespace rollcall::testing {
namespace {

constexpr int kPools = 5000;
constexpr int kMachines = kPools * 4;
constexpr int kPerCommit = 1000;

// Each machine goes through the life of one recorded Machine, and all take their turns in between.
std::vector<std::vector<LogEntry>> Commits() {
  std::vector<v1::Record> life;
  for (const FileEvent& event :
       ReadText(Must(ReadTextFile(RecordingPath("cluster-api/v1beta2-rolling-upgrade")))).events) {
    for (const v1::Record& record : event.put) {
      const bool first = life.empty() && record.kind() == "Machine" && record.alias().empty();
      const bool next = !life.empty() && record.uid() == life[0].uid() &&
                        record.payload() != life.back().payload();
      if (first || next) life.push_back(record);
    }
  }
  std::vector<std::string> uids(kMachines);
  std::generate(uids.begin(), uids.end(), RandomId);
  std::vector<std::vector<LogEntry>> commits;
  for (const v1::Record& stage : life) {
    for (int machine = 0; machine < kMachines; ++machine) {
      if (machine % kPerCommit == 0) commits.emplace_back();
      auto record = std::make_shared<v1::Record>(stage);
      record->set_uid(uids[machine]);
      record->set_name(absl::StrCat(stage.name(), machine));
      record->mutable_owner()->set_uid(uids[machine % kPools]);
      commits.back().push_back({.source = "eu", .observed = Now(), .record = std::move(record)});
    }
  }
  return commits;
}

// `open` takes a path, and gives a function that stores one commit there.
template <typename Open>
void Measure(benchmark::State& state, const Open& open) {
  std::vector<std::vector<LogEntry>> commits = Commits();
  const auto deltas = static_cast<double>(commits.size() * kPerCommit);
  for ([[maybe_unused]] auto iteration : state) {
    const Scratch scratch;
    {
      const auto append = open(scratch.Path("bench.db"));
      for (std::vector<LogEntry>& commit : commits) {
        if (!append(commit).ok()) return state.SkipWithError("the commit failed");
      }
    }
    state.counters["bytes_per_delta"] =
        static_cast<double>(std::filesystem::file_size(scratch.Path("bench.db"))) / deltas;
  }
  state.counters["deltas"] = deltas;
  state.counters["deltas_per_second"] =
      benchmark::Counter(deltas, benchmark::Counter::kIsIterationInvariantRate);
}

void StoreAppend(benchmark::State& state) {
  Measure(state, [](const std::string& path) {
    return [store = Must(OpenSqliteStore(path))](std::vector<LogEntry>& commit) {
      return store->Append(Now(), commit, {});
    };
  });
}

void BareSqliteAppend(benchmark::State& state) {
  Measure(state, [](const std::string& path) {
    auto database = Must(sqlite::Connection::Open(path, false));
    database
        ->RunScript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE log (body)")
        .IgnoreError();
    return [database = std::move(database)](std::vector<LogEntry>& commit) {
      return database->Transact([&] {
        for (const LogEntry& entry : commit) {
          RETURN_IF_ERROR(database->Run("INSERT INTO log VALUES (?)",
                                        {sqlite::Blob{entry.record->SerializeAsString()}}));
        }
        return absl::OkStatus();
      });
    };
  });
}

BENCHMARK(StoreAppend)->Iterations(3)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(BareSqliteAppend)->Iterations(3)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rollcall::testing
