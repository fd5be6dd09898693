// How soon a settled pool of 300 machines is found ready, on a real API server.

#include <benchmark/benchmark.h>

#include "tests/support/api_server.h"

namespace rollcall::testing {
namespace {

const std::string& Kubeconfig() {
  static ApiServer server;
  static const std::string kubeconfig = [] {
    server.InstallClusterApi();
    ClusterApiObjects objects(ClusterApiObjects::kV1beta2);
    objects.AddCluster();
    objects.AddDeployment("workers", 300);
    server.Apply(objects);
    return server.Kubeconfig();
  }();
  return kubeconfig;
}

void Time(benchmark::State& state, std::vector<std::string> command) {
  command.insert(command.end(), {"-n", "prod", "--timeout", "10m", "--kubeconfig", Kubeconfig()});
  for ([[maybe_unused]] auto iteration : state) {
    const Outcome outcome = Process(command).Finish();
    if (outcome.code != 0) state.SkipWithError(outcome.err.c_str());
  }
}

void RollcallWait(benchmark::State& state) {
  Time(state, RollcallCommand("wait md/workers --min-ready 300"));
}
void KubectlWait(benchmark::State& state) {
  Time(state, {"kubectl", "wait", "machines", "--all", "--for=condition=Ready"});
}

BENCHMARK(RollcallWait)->Iterations(10)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(KubectlWait)->Iterations(1)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rollcall::testing
