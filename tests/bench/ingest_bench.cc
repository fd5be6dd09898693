// Durable ingest with evaluation, compared with plain inserts into a database; and bytes on disk.

#include <csignal>
#include <cstdlib>
#include <deque>
#include <filesystem>

#include <absl/strings/str_cat.h>

#include "services/common/status_macros.h"
#include "storage/postgres/connection.h"
#include "storage/sqlite/connection.h"
#include "tests/bench/measure.h"
#include "tests/bench/object_template.h"
#include "tests/bench/streams.h"
#include "tests/bench/workload.h"
#include "tests/support/any_database.h"
#include "tests/support/test_service.h"

namespace rollcall::bench {
namespace {

using testing::AnyDatabase;
using testing::Must;

// Plain inserts a second, with one record in each row and 1,000 rows in each synced commit.
double BaselineRate(const AnyDatabase& database, const ObjectTemplate& object_template) {
  std::vector<std::vector<std::string>> commits(3 * kSources);
  for (int i = 0; i < std::ssize(commits); ++i) {
    for (const v1::Record& record :
         Wave(object_template, i % kSources, i % object_template.stages()))
      commits[i].push_back(record.SerializeAsString());
  }
  const testing::Scratch scratch;
  const auto sqlite = Must(sqlite::Connection::Open(scratch.Path("bare.db"), false));
  postgres::Connection postgres(database.name(), {});
  absl::Status status =
      database.postgres() != nullptr
          ? postgres.RunScript("CREATE TABLE public.bare (body bytea)")
          : sqlite->RunScript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE bare (body)");
  const auto commit = [&](const std::vector<std::string>& rows) {
    if (database.postgres() != nullptr) {
      postgres::Array bodies(postgres::Array::Of::kBytea);
      for (const std::string& row : rows) bodies.Add(sql::Blob{row});
      return postgres.Run("INSERT INTO public.bare SELECT unnest(?::bytea[])", {bodies.Bytes()});
    }
    return sqlite->Transact([&] {
      for (const std::string& row : rows)
        RETURN_IF_ERROR(sqlite->Run("INSERT INTO bare VALUES (?)", {sql::Blob{row}}));
      return absl::OkStatus();
    });
  };
  const double seconds = SecondsFor([&] {
    for (const auto& rows : commits) status.Update(commit(rows));
  });
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return 1000 * commits.size() / seconds;
}

double BytesOnDisk(const AnyDatabase& database) {
  if (database.postgres() == nullptr) return std::filesystem::file_size(database.name());
  return std::stod(
      database.postgres()->Sql("SELECT sum(pg_total_relation_size('rollcall.' || tablename)) FROM "
                               "pg_tables WHERE schemaname = 'rollcall'"));
}

// A launcher for TestService::Start() that runs `program` in place of this build's.
std::vector<std::string> InPlaceOfThisBuild(const std::string& program) {
  return {"sh", "-c", R"(shift; exec "$0" "$@")", program};
}

// Sets counters whose names begin with `prefix`.
void MeasureIngest(benchmark::State& state, const std::string& prefix, const AnyDatabase& database,
                   const std::vector<std::string>& launcher) {
  const ObjectTemplate object_template(kPoolSize);
  std::deque<testing::TestService> replicas;
  std::vector<std::string> addresses;
  while (std::ssize(replicas) < state.range(1)) {
    replicas.emplace_back(database.name()).Start("", launcher);
    addresses.push_back(replicas.back().address());
  }
  // The last replica of several has no collectors, and so shows what it costs to follow the log.
  if (addresses.size() > 1) addresses.pop_back();
  const double deltas = 1.0 * kSources * kPoolsInSource * kPoolSize * object_template.stages();
  {
    FakeCollectors collectors(addresses, kSources);
    SendPools(object_template, collectors);
    for (int source = 0; source < kSources; ++source) {
      for (int stage = 0; stage < object_template.stages(); ++stage)
        collectors.Prepare(source, Wave(object_template, source, stage));
    }
    const double cpu = CpuSeconds(replicas.back().process());
    state.counters[prefix + "deltas_per_s"] = deltas / SecondsFor([&] {
                                                collectors.Send();
                                                collectors.Await();
                                                AwaitFirstPool(replicas.back());
                                              });
    state.counters[prefix + "cpu_us_per_delta"] =
        1e6 * (CpuSeconds(replicas.back().process()) - cpu) / deltas;
  }
  for (testing::TestService& replica : replicas) {
    replica.process().Signal(SIGTERM);
    replica.process().Finish();
  }
  state.counters[prefix + "bytes_per_delta"] = BytesOnDisk(database) / deltas;
}

// The arguments are the kind of database, and how many replicas there are. If ROLLCALL_BENCH_OTHER
// names another build's program, such as an earlier release's, that is measured too.
void Ingest(benchmark::State& state) {
  const auto kind = static_cast<AnyDatabase::Kind>(state.range(0));
  for ([[maybe_unused]] auto once : state) {
    if (const char* other = std::getenv("ROLLCALL_BENCH_OTHER"))
      MeasureIngest(state, "other_", AnyDatabase(kind), InPlaceOfThisBuild(other));
    const AnyDatabase database(kind);
    MeasureIngest(state, "", database, {});
    const ObjectTemplate object_template(kPoolSize);
    state.counters["json_bytes_per_delta"] = object_template.json_bytes_per_stage();
    state.counters["bare_rows_per_s"] = BaselineRate(database, object_template);
  }
}

ROLLCALL_BENCHMARK(Ingest)
    ->ArgNames({"postgres", "replicas"})
    ->Args({AnyDatabase::kSqlite, 1})
    ->Args({AnyDatabase::kPostgres, 1})
    ->Args({AnyDatabase::kPostgres, 3});

}  // namespace
}  // namespace rollcall::bench
