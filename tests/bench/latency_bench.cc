// From the API write that finishes a pool of 50 until a wait on a service returns.

#include <thread>

#include "rollcall/client.h"
#include "services/collector/kubernetes/client/api.h"
#include "services/engine/engine.h"
#include "tests/bench/measure.h"
#include "tests/bench/object_template.h"
#include "tests/support/api_server.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::bench {
namespace {

using testing::json;
using testing::Must;

constexpr int kRuns = 200;
// Each run has four pauses, so the limit of one confirmation round a second never delays it.
constexpr absl::Duration kPause = absl::Milliseconds(250);

// The machine that decides whether the pool is ready.
class LastMachine {
 public:
  LastMachine(testing::ApiServer& server, const json& machine)
      : server_(server), ready_(machine["status"]), stored_(server.Put(machine)) {}

  void Fail() {
    testing::PutCondition(stored_["status"], {{"type", "Ready"}, {"status", "False"}});
    stored_ = server_.PutStatus(stored_);
    absl::SleepFor(kPause);
  }
  // Waits for earlier activity to finish, and makes the machine ready. Returns when the write
  // began.
  absl::Time Recover() {
    absl::SleepFor(kPause);
    stored_["status"] = ready_;
    const absl::Time start = absl::Now();
    stored_ = server_.PutStatus(stored_);
    return start;
  }
  std::string version() const { return stored_["metadata"]["resourceVersion"]; }

 private:
  testing::ApiServer& server_;
  json ready_;
  json stored_;
};

kube::Collection ClusterApiCollection(const std::string& plural) {
  return {.group = "cluster.x-k8s.io", .version = "v1beta2", .plural = plural, .ns = "prod"};
}

// Sees the write on a watch, and then makes the reads of a confirmation round.
class PlainWatch {
 public:
  PlainWatch(const std::string& kubeconfig, const std::string& from)
      : credentials_(Must(kube::LoadConfig({.explicit_path = kubeconfig})), clock_),
        watch_([this, from] {
          const auto on_event = [this](absl::string_view /*type*/, const Json& object) {
            absl::MutexLock lock(&mutex_);
            seen_ = object["metadata"]["resourceVersion"].String();
          };
          watcher_.Watch(ClusterApiCollection("machines"), from, absl::Hours(1), {}, on_event)
              .IgnoreError();
        }) {}
  ~PlainWatch() { watcher_.http().Close(); }

  absl::Duration Time(LastMachine& machine) {
    const absl::Time start = machine.Recover();
    const auto arrived = [this, version = machine.version()] { return seen_ == version; };
    mutex_.LockWhen(absl::Condition(&arrived));
    mutex_.Unlock();
    for (const kube::Collection& collection :
         {kube::Collection{.version = "v1", .plural = "nodes"}, ClusterApiCollection("machines"),
          ClusterApiCollection("machinesets"), ClusterApiCollection("machinedeployments"),
          ClusterApiCollection("clusters")})
      Must(reader_.List(
          collection, kube::Api::Fields::kMetadata, [] {}, [](const Json& /*item*/) {}));
    return absl::Now() - start;
  }

 private:
  SystemClock clock_;
  kube::Credentials credentials_;
  kube::Api watcher_{credentials_};
  kube::Api reader_{credentials_};
  absl::Mutex mutex_;
  std::string seen_;
  std::jthread watch_;
};

absl::Duration TimeWait(Client& client, LastMachine& machine) {
  v1::WaitForReadyRequest request =
      AsZeroTimeoutWait(testing::ParseRequest("md/" + ObjectTemplate::PoolName(0)));
  request.clear_timeout();
  std::optional<absl::Time> start;
  const auto on_progress = [&](const v1::WaitForReadyResponse& progress) {
    if (!start && progress.state() != v1::UNKNOWN && !progress.verdicts().empty())
      start = machine.Recover();
  };
  if (Must(client.WaitForReady(request, on_progress)).state() != v1::READY || !start)
    throw std::runtime_error("the wait did not end with the write");
  return absl::Now() - *start;
}

// The baseline and Rollcall alternate, so that both see the same server conditions.
void Latency(benchmark::State& state) {
  testing::ApiServer server;
  server.InstallClusterApi();
  const testing::Snapshot objects = ObjectTemplate(50).Objects("prod", 0);
  server.WriteToEtcd(objects.all());
  LastMachine machine(server, objects.all().back());
  PlainWatch baseline(server.Kubeconfig(), machine.version());
  testing::TestService service;
  service.Start();
  const testing::Process collector(testing::RollcallCommand(
      "collect --source s0 --server " + service.address(), {"--kubeconfig", server.Kubeconfig()}));
  const auto client = Must(Connect({.server = service.address()}));
  std::map<std::string, std::vector<double>> times;
  for ([[maybe_unused]] auto once : state) {
    for (int run = 0; run < kRuns; ++run) {
      machine.Fail();
      times["bare"].push_back(absl::ToDoubleMilliseconds(baseline.Time(machine)));
      machine.Fail();
      times["rollcall"].push_back(absl::ToDoubleMilliseconds(TimeWait(*client, machine)));
    }
  }
  for (const auto& [name, values] : times) ReportPercentiles(state, name, values);
}

ROLLCALL_BENCHMARK(Latency);

}  // namespace
}  // namespace rollcall::bench
