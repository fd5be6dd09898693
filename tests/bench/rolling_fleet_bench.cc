// A fleet's upgrade as it really goes: each delta is a batch of its own, and changes a verdict.

#include <thread>

#include <absl/strings/str_cat.h>
#include <grpcpp/grpcpp.h>

#include "clients/cpp/channel.h"
#include "cluster_api/payload.pb.h"
#include "rollcall/v1/fleet_service.grpc.pb.h"
#include "services/engine/waits/requests.h"
#include "tests/bench/measure.h"
#include "tests/bench/workload.h"
#include "tests/support/verdict_helpers.h"
#include "tests/support/web_client.h"

namespace rollcall::bench {
namespace {

constexpr int kClusters = 1000;
constexpr int kPoolsInCluster = 5;

// The pool's MachineDeployment, asking for a version that none of its machines has.
v1::Record Upgraded(const ObjectTemplate& object_template, int pool) {
  v1::Record record = object_template.Pool(pool)[0];
  cluster_api::Pool payload;
  payload.ParseFromString(record.payload());
  payload.mutable_template_()->set_version("v1.99.0");
  record.set_payload(payload.SerializeAsString());
  return record;
}

v1::WaitForReadyRequest WaitOnFirstPoolOf(int source) {
  v1::WaitForReadyRequest request = AsZeroTimeoutWait(
      testing::ParseRequest("md/" + ObjectTemplate::PoolName(source * kPoolsInCluster)));
  request.clear_timeout();
  request.mutable_targets(0)->set_source(absl::StrCat("s", source));
  return request;
}

// Takes the machines of each cluster's first pool through their stages, one at a time.
class Roller {
 public:
  Roller(const ObjectTemplate& object_template, FakeCollectors& collectors)
      : template_(object_template), collectors_(collectors) {}

  void Prepare(int deltas) {
    for (; deltas > 0; --deltas, ++sent_) {
      const int source = sent_ % kClusters;
      const int step = sent_ / kClusters;
      collectors_.Prepare(source, {template_.Machine(source * kPoolsInCluster,
                                                     step / template_.stages() % kPoolSize,
                                                     step % template_.stages())});
    }
  }

 private:
  const ObjectTemplate& template_;
  FakeCollectors& collectors_;
  int sent_ = 0;
};

// At `rate` deltas a second, the time from each of some edits of a pool until its waiter has that
// or a later one.
std::vector<double> DelaysToWaiter(const std::string& address, v1::Record& pool, int rate,
                                   Roller& roller, FakeCollectors& collectors) {
  // A commit takes one batch from each source, so more frequent edits would queue behind each
  // other.
  constexpr int kEdits = 40;
  constexpr int kTicksPerEdit = 40;
  constexpr absl::Duration kTick = absl::Milliseconds(10);
  const int64_t first_generation = pool.generation() + 1;
  const absl::Time start = absl::Now() + absl::Seconds(1);
  const std::jthread sender([&] {
    for (int tick = 0; tick < kEdits * kTicksPerEdit; ++tick) {
      roller.Prepare(rate / 100);
      pool.set_generation(first_generation + tick / kTicksPerEdit);
      if (tick % kTicksPerEdit == 0) collectors.Prepare(0, {pool});
      absl::SleepFor(start + kTick * tick - absl::Now());
      collectors.Send();
    }
  });

  const auto stub =
      v1::FleetService::NewStub(testing::Must(Endpoint::From({.server = address})).OpenChannel());
  grpc::ClientContext context;
  const auto stream = stub->WaitForReady(&context, WaitOnFirstPoolOf(0));
  std::vector<double> delays;
  for (v1::WaitForReadyResponse response; delays.size() < kEdits;) {
    if (!stream->Read(&response)) throw std::runtime_error("the wait has ended");
    while (first_generation + std::ssize(delays) <= response.verdicts(0).generation()) {
      delays.push_back(absl::ToDoubleMilliseconds(absl::Now() -
                                                  (start + kTick * kTicksPerEdit * delays.size())));
    }
  }
  context.TryCancel();
  return delays;
}

void RollingFleet(benchmark::State& state) {
  const ObjectTemplate object_template(kPoolSize);
  testing::TestService service;
  service.Start("--http 127.0.0.1:0");
  FakeCollectors collectors({service.address()}, kClusters);
  std::vector<v1::WaitForReadyRequest> requests;
  for (int source = 0; source < kClusters; ++source) {
    std::vector<v1::Record> records = {object_template.Cluster()};
    for (int pool = source * kPoolsInCluster; pool < (source + 1) * kPoolsInCluster; ++pool) {
      absl::c_move(object_template.Pool(pool), std::back_inserter(records));
      for (int machine = 0; machine < kPoolSize; ++machine)
        records.push_back(object_template.ReadyMachine(pool, machine));
    }
    records.push_back(Upgraded(object_template, source * kPoolsInCluster));
    collectors.Prepare(source, records);
    requests.push_back(WaitOnFirstPoolOf(source));
  }
  collectors.Send();
  collectors.Await();
  const Waiters waiters(service.address(), requests);
  const std::jthread dashboard(
      [url = testing::AwaitUrl(service.process())](const std::stop_token& stop) {
        for (; !stop.stop_requested(); absl::SleepFor(absl::Seconds(2)))
          testing::Fetch(url + "data/Overview");
      });

  Roller roller(object_template, collectors);
  for ([[maybe_unused]] auto once : state) {
    // One delta for each source at a time, so that no pool has two in a commit.
    constexpr int kRounds = 40;
    const double cpu = CpuSeconds(service.process());
    double seconds = 0;
    for (int round = 0; round < kRounds; ++round) {
      roller.Prepare(kClusters);
      seconds += SecondsFor([&collectors] {
        collectors.Send();
        collectors.Await();
      });
    }
    state.counters["deltas_per_s"] = kRounds * kClusters / seconds;
    state.counters["cpu_us_per_delta"] =
        1e6 * (CpuSeconds(service.process()) - cpu) / (kRounds * kClusters);
    v1::Record pool = Upgraded(object_template, 0);
    for (const int rate : {1000, 2000}) {
      ReportPercentiles(state, absl::StrCat("to_waiter_at_", rate),
                        DelaysToWaiter(service.address(), pool, rate, roller, collectors));
    }
  }
}
ROLLCALL_BENCHMARK(RollingFleet);

}  // namespace
}  // namespace rollcall::bench
