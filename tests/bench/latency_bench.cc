// From the API write that finishes a pool of 50 until a wait on a service returns.

#include <thread>

#include "rollcall/client.h"
#include "services/collector/kubernetes/client/api.h"
#include "services/engine/engine.h"
#include "tests/bench/measure.h"
#include "tests/bench/object_template.h"
#include "tests/support/api_server.h"
#include "tests/support/judging.h"
#include "tests/support/test_service.h"

namespace rollcall::bench {
namespace {

using testing::json;
using testing::Must;

constexpr int kRuns = 200;
// With four of these in a run, the limit of a confirmation round each second holds nothing up.
constexpr absl::Duration kPause = absl::Milliseconds(250);

// The last machine of the pool.
class Straggler {
 public:
  Straggler(testing::ApiServer& server, const json& machine)
      : server_(server), ready_(machine["status"]), stored_(server.Put(machine)) {}

  void Fail() {
    testing::PutCondition(stored_["status"], {{"type", "Ready"}, {"status", "False"}});
    stored_ = server_.PutStatus(stored_);
    absl::SleepFor(kPause);
  }
  // Lets all that has gone before die down, and returns when the write began.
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

kube::Collection OfClusterApi(const std::string& plural) {
  return {.group = "cluster.x-k8s.io", .version = "v1beta2", .plural = plural, .ns = "prod"};
}

// Sees the write on a watch, and then makes the reads of a confirmation round.
class Bare {
 public:
  Bare(const std::string& kubeconfig, const std::string& from)
      : credentials_(Must(kube::LoadConfig({.explicit_path = kubeconfig})), clock_),
        watch_([this, from] {
          const auto on_event = [this](absl::string_view /*type*/, const Json& object) {
            absl::MutexLock lock(&mutex_);
            seen_ = object["metadata"]["resourceVersion"].String();
          };
          watcher_.Watch(OfClusterApi("machines"), from, absl::Hours(1), {}, on_event)
              .IgnoreError();
        }) {}
  ~Bare() { watcher_.http().Close(); }

  absl::Duration Time(Straggler& straggler) {
    const absl::Time start = straggler.Recover();
    const auto arrived = [this, version = straggler.version()] { return seen_ == version; };
    mutex_.LockWhen(absl::Condition(&arrived));
    mutex_.Unlock();
    for (const kube::Collection& collection :
         {kube::Collection{.version = "v1", .plural = "nodes"}, OfClusterApi("machines"),
          OfClusterApi("machinesets"), OfClusterApi("machinedeployments"),
          OfClusterApi("clusters")})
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

absl::Duration TimeWait(Client& client, Straggler& straggler) {
  v1::WaitForReadyRequest request =
      AsZeroTimeoutWait(testing::Question("md/" + ObjectTemplate::PoolName(0)));
  request.clear_timeout();
  std::optional<absl::Time> start;
  const auto on_progress = [&](const v1::WaitForReadyResponse& progress) {
    if (!start && progress.state() != v1::UNKNOWN && !progress.verdicts().empty())
      start = straggler.Recover();
  };
  if (Must(client.WaitForReady(request, on_progress)).state() != v1::READY || !start)
    throw std::runtime_error("the wait did not end with the write");
  return absl::Now() - *start;
}

// The two take turns, so that they meet the same server.
void Latency(benchmark::State& state) {
  testing::ApiServer server;
  server.InstallClusterApi();
  const testing::Snapshot objects = ObjectTemplate(50).Objects("prod", 0);
  server.Plant(objects.all());
  Straggler straggler(server, objects.all().back());
  Bare bare(server.Kubeconfig(), straggler.version());
  testing::TestService served;
  served.Start();
  const testing::Process collector(testing::RollcallCommand(
      "collect --source s0 --server " + served.address(), {"--kubeconfig", server.Kubeconfig()}));
  const auto client = Must(Connect({.server = served.address()}));
  std::map<std::string, std::vector<double>> times;
  for ([[maybe_unused]] auto once : state) {
    for (int run = 0; run < kRuns; ++run) {
      straggler.Fail();
      times["bare"].push_back(absl::ToDoubleMilliseconds(bare.Time(straggler)));
      straggler.Fail();
      times["rollcall"].push_back(absl::ToDoubleMilliseconds(TimeWait(*client, straggler)));
    }
  }
  for (const auto& [name, values] : times) Report(state, name, values);
}

ROLLCALL_BENCHMARK(Latency);

}  // namespace
}  // namespace rollcall::bench
