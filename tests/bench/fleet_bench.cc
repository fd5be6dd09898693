// A large idle fleet: memory, heartbeats, a restart, and all collectors reconnecting at once.

#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>

#include "tests/bench/measure.h"
#include "tests/bench/object_template.h"
#include "tests/bench/streams.h"
#include "tests/bench/workload.h"
#include "tests/support/any_database.h"
#include "tests/support/test_service.h"

namespace rollcall::bench {
namespace {

using testing::AnyDatabase;

// Long enough for the service to compress idle records and release the memory.
constexpr absl::Duration kIdleTime = absl::Seconds(45);

std::vector<FakeCollectors::Batches> Snapshots(const ObjectTemplate& object_template, int sources,
                                               int pools) {
  std::vector<FakeCollectors::Batches> snapshots;
  for (int source = 0; source < sources; ++source) {
    std::vector<v1::Record> records = {object_template.Cluster()};
    for (int pool = source * pools; pool < (source + 1) * pools; ++pool) {
      absl::c_move(object_template.Pool(pool), std::back_inserter(records));
      for (int machine = 0; machine < kPoolSize; ++machine)
        records.push_back(object_template.ReadyMachine(pool, machine));
    }
    snapshots.push_back(FakeCollectors::Encode(records, /*is_snapshot=*/true));
  }
  return snapshots;
}

// The arguments are the kind of database, the number of sources, and of pools in each.
void Fleet(benchmark::State& state) {
  const int sources = static_cast<int>(state.range(1));
  const int pools = static_cast<int>(state.range(2));
  const std::vector<FakeCollectors::Batches> snapshots =
      Snapshots(ObjectTemplate(kPoolSize), sources, pools);
  const AnyDatabase database(static_cast<AnyDatabase::Kind>(state.range(0)));
  testing::TestService service(database.name());
  const auto send_snapshots = [&](FakeCollectors& collectors) {
    for (int source = 0; source < sources; ++source) collectors.Prepare(source, snapshots[source]);
    return SecondsFor([&] {
      collectors.Send();
      collectors.Await();
      AwaitFirstPool(service);
    });
  };
  for ([[maybe_unused]] auto once : state) {
    service.Start();
    const double empty = ResidentMib(service.process());
    const auto kb_each = [&](int count) {
      return (ResidentMib(service.process()) - empty) * 1048.576 / count;
    };
    {
      FakeCollectors collectors({service.address()}, sources);
      state.counters["kb_per_source"] = kb_each(sources);
      state.counters["first_snapshots_s"] = send_snapshots(collectors);
      absl::SleepFor(kIdleTime);
      state.counters["kb_per_machine"] = kb_each(sources * pools * kPoolSize);
      state.counters["peak_mib"] = PeakMib(service.process());
      const double cpu = CpuSeconds(service.process());
      absl::SleepFor(absl::Seconds(5));
      state.counters["idle_cores"] = (CpuSeconds(service.process()) - cpu) / 5;
    }
    state.counters["restart_s"] = SecondsFor([&] {
      const absl::Time start = absl::Now();
      service.Start();
      state.counters["listens_s"] = absl::ToDoubleSeconds(absl::Now() - start);
      // This source would otherwise be loaded last.
      const std::string last = std::to_string(sources - 1);
      testing::Process wait(testing::RollcallCommand(
          "wait md/" + ObjectTemplate::PoolName((sources - 1) * pools) + " -o json --source s" +
          last + " --server " + service.address()));
      if (!wait.Prints("\"total\":20"))
        throw std::runtime_error("the wait has no verdict: " + wait.Out());
      state.counters["first_verdict_s"] = absl::ToDoubleSeconds(absl::Now() - start);
      if (service.RunClient("sources").code != 0)
        throw std::runtime_error("the service does not answer");
    });
    FakeCollectors collectors({service.address()}, sources, "second");
    state.counters["all_reconnect_s"] = send_snapshots(collectors);
    state.counters["reconnect_peak_mib"] = PeakMib(service.process());
  }
}

ROLLCALL_BENCHMARK(Fleet)
    ->ArgNames({"postgres", "sources", "pools"})
    ->Args({AnyDatabase::kSqlite, 100, 50})
    ->Args({AnyDatabase::kSqlite, 1000, 50})
    ->Args({AnyDatabase::kPostgres, 1000, 5});

// 1,000 sources, each with a cluster of 100 machines. Each time is that of a whole command, and
// `sources --source s0` gives the cost of starting one and connecting.
void UpgradeInWaves(benchmark::State& state) {
  constexpr int kClusters = 1000;
  constexpr int kRuns = 15;
  const std::vector<FakeCollectors::Batches> snapshots =
      Snapshots(ObjectTemplate(kPoolSize), kClusters, /*pools=*/5);
  testing::TestService service;
  service.Start();
  FakeCollectors collectors({service.address()}, kClusters);
  for (int source = 0; source < kClusters; ++source) collectors.Prepare(source, snapshots[source]);
  collectors.Send();
  collectors.Await();
  const std::string gate =
      "wait fleetclusters -l wave=0 --version 1.34 --for=rolled-out --ready-for 1s";
  const auto run = [&service](const std::string& words) {
    const testing::Outcome outcome = service.RunClient(words);
    if (outcome.code != 0) throw std::runtime_error(outcome.out.substr(0, 2000) + outcome.err);
    return outcome.out;
  };
  if (!absl::StrContains(run(gate + " --timeout 1m"), "200/200 targets"))
    throw std::runtime_error("the wave does not have 200 clusters");
  for ([[maybe_unused]] auto once : state) {
    for (const auto& [name, words] :
         std::map<std::string, std::string>{{"baseline", "sources --source s0"},
                                            {"fleet", "fleet --version 1.34 --by wave"},
                                            {"fleet_at", "fleet --version 1.34 --by wave --at 1s"},
                                            {"gate", gate + " --timeout 0"}}) {
      std::vector<double> times;
      for (int i = 0; i < kRuns; ++i) {
        absl::SleepFor(absl::Seconds(1));  // A source's rounds are rate-limited.
        times.push_back(1000 * SecondsFor([&, &words = words] { run(words); }));
      }
      state.counters[name + "_median_ms"] = Percentile(times, 50);
      state.counters[name + "_worst_ms"] = Percentile(times, 100);
    }
  }
}

ROLLCALL_BENCHMARK(UpgradeInWaves);

}  // namespace
}  // namespace rollcall::bench
