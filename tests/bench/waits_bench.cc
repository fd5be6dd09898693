// Many waits on few pools, and many deltas into one.

#include "rollcall/client.h"
#include "services/engine/engine.h"
#include "tests/bench/measure.h"
#include "tests/bench/object_template.h"
#include "tests/bench/streams.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::bench {
namespace {

// Sends pools that are finished except for their first machine.
void Fill(const ObjectTemplate& object_template, int pools, FakeCollectors& collectors) {
  std::vector<v1::Record> records = {object_template.Cluster()};
  for (int pool = 0; pool < pools; ++pool) {
    absl::c_move(object_template.Pool(pool), std::back_inserter(records));
    for (int machine = 0; machine < object_template.pool_size(); ++machine)
      records.push_back(
          object_template.Machine(pool, machine, machine == 0 ? 0 : object_template.stages() - 1));
  }
  collectors.Prepare(0, records);
  collectors.Send();
  collectors.Await();
}

// The argument is the number of waits, which are spread over 100 pools.
void OpenWaits(benchmark::State& state) {
  constexpr int kPools = 100;
  constexpr int kFinished = 5;
  const int count = static_cast<int>(state.range(0));
  const ObjectTemplate object_template(20);
  testing::TestService service;
  service.Start();
  FakeCollectors collectors({service.address()}, 1);
  Fill(object_template, kPools, collectors);
  std::vector<v1::WaitForReadyRequest> requests(count,
                                                AsZeroTimeoutWait(testing::ParseRequest("md/any")));
  for (int i = 0; i < count; ++i) {
    requests[i].clear_timeout();
    requests[i].mutable_targets(0)->set_name(ObjectTemplate::PoolName(i % kPools));
  }
  for ([[maybe_unused]] auto once : state) {
    const double before = ResidentMib(service.process());
    const Waiters waiters(service.address(), requests);
    absl::SleepFor(absl::Seconds(2));
    state.counters["more_mib"] = ResidentMib(service.process()) - before;
    state.counters["rounds_while_open"] = collectors.rounds();
    std::vector<double> wake_times;
    for (int pool = 0; pool < kFinished; ++pool) {
      collectors.Prepare(0, {object_template.ReadyMachine(pool, 0)});
      wake_times.push_back(SecondsFor([&] {
        collectors.Send();
        WaitUntil([&] { return waiters.ready() == (pool + 1) * count / kPools; });
      }));
    }
    state.counters["worst_all_returned_ms"] = 1000 * Percentile(wake_times, 100);
    state.counters["rounds_per_pool"] = 1.0 * collectors.rounds() / kFinished;
  }
}

ROLLCALL_BENCHMARK(OpenWaits)->Arg(100)->Arg(10'000);

// Five waits on every pool of one cluster, none of which is finished. The arguments are the number
// of pools of 20, and whether the waits are on the fleet cluster instead.
void BroadWaits(benchmark::State& state) {
  constexpr int kDeltas = 400;
  const int pools = static_cast<int>(state.range(0));
  const ObjectTemplate object_template(20);
  testing::TestService service;
  service.Start();
  FakeCollectors collectors({service.address()}, 1);
  Fill(object_template, pools, collectors);

  int sent = 0;
  const auto cpu_us_per_delta = [&] {
    absl::SleepFor(absl::Seconds(1));
    const double cpu = CpuSeconds(service.process());
    for (int i = 0; i < kDeltas; ++i, ++sent, absl::SleepFor(absl::Milliseconds(20))) {
      collectors.Prepare(0, {object_template.Machine(sent % pools, 1, sent / pools % 2)});
      collectors.Send();
    }
    collectors.Await();
    return 1e6 * (CpuSeconds(service.process()) - cpu) / kDeltas;
  };
  std::vector<v1::WaitForReadyRequest> requests(
      5, AsZeroTimeoutWait(testing::ParseRequest(state.range(1) != 0 ? "fc --all" : "md --all")));
  for (int i = 0; i < std::ssize(requests); ++i) {
    requests[i].clear_timeout();
    requests[i].mutable_requirements()->set_min_ready(i + 1);  // So that they share nothing.
  }
  for ([[maybe_unused]] auto once : state) {
    state.counters["alone_cpu_us"] = cpu_us_per_delta();
    const Waiters waiters(service.address(), requests);
    state.counters["waited_cpu_us"] = cpu_us_per_delta();
  }
}
ROLLCALL_BENCHMARK(BroadWaits)
    ->ArgNames({"pools", "gates"})
    ->Args({50, 0})
    ->Args({250, 0})
    ->Args({250, 1});

// 10,000 deltas a second, in a batch each 10 ms. The argument is the size of the pool.
void BusyPool(benchmark::State& state) {
  constexpr int kBatches = 500;
  constexpr int kBatchSize = 100;
  const ObjectTemplate object_template(static_cast<int>(state.range(0)));
  testing::TestService service;
  service.Start();
  FakeCollectors collectors({service.address()}, 1);
  Fill(object_template, 1, collectors);
  // Fifty machines at a time go through their stages. The pool's generation identifies the batch.
  std::vector<std::vector<v1::Record>> batches(kBatches);
  for (int i = 0; i < kBatches * kBatchSize; ++i) {
    const int wave = i / 50 / object_template.stages();
    batches[i / kBatchSize].push_back(object_template.Machine(
        0, (wave * 50 + i % 50) % object_template.pool_size(), i / 50 % object_template.stages()));
  }
  constexpr int64_t kFirstGeneration = 100;
  for (int i = 0; i < kBatches; ++i)
    batches[i].emplace_back(object_template.Pool(0)[0]).set_generation(kFirstGeneration + i);

  const auto client = testing::Must(Connect({.server = service.address()}));
  const double cpu = CpuSeconds(service.process());
  const absl::Time start = absl::Now();
  const auto due = [start](int64_t batch) { return start + absl::Milliseconds(10) * batch; };
  std::vector<double> lags;
  for ([[maybe_unused]] auto once : state) {
    const std::jthread sender([&] {
      for (int i = 0; i < kBatches; ++i) {
        collectors.Prepare(0, batches[i]);
        absl::SleepFor(due(i) - absl::Now());
        collectors.Send();
      }
    });
    // A verdict's delay is the age of the oldest batch that it does not reflect.
    for (int64_t next = 0; next < kBatches; absl::SleepFor(absl::Milliseconds(23))) {
      next =
          std::max<int64_t>(0, testing::Must(client->ListPools({})).pools().rbegin()->generation() -
                                   kFirstGeneration + 1);
      lags.push_back(std::max(0.0, absl::ToDoubleMilliseconds(absl::Now() - due(next))));
    }
  }
  state.counters["cpu_us_per_delta"] =
      1e6 * (CpuSeconds(service.process()) - cpu) / (kBatches * kBatchSize);
  state.counters["worst_behind_ms"] = Percentile(lags, 100);
  state.counters["median_behind_ms"] = Percentile(lags, 50);
}

ROLLCALL_BENCHMARK(BusyPool)->Arg(50)->Arg(5000);

}  // namespace
}  // namespace rollcall::bench
