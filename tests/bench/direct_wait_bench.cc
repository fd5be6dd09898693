// The cost of a direct wait for a finished pool on a real API server, compared with kubectl.

#include <sstream>

#include <absl/strings/str_cat.h>

#include "tests/bench/measure.h"
#include "tests/bench/object_template.h"
#include "tests/support/api_server.h"

namespace rollcall::bench {
namespace {

// Runs a command, and sets counters for its mean time, CPU and memory. GNU time measures it, since
// a process forked from this one would inherit this one's peak memory.
void Measure(benchmark::State& state, const std::string& name, std::vector<std::string> command,
             const std::string& kubeconfig, int runs) {
  const testing::Scratch scratch;
  command.insert(command.begin(), {"time", "-o", scratch.Path("usage"), "-f", "%U %S %M"});
  command.insert(command.end(), {"-n", "prod", "--kubeconfig", kubeconfig});
  // The first run warms kubectl's discovery cache.
  if (command[5] == "kubectl") command.push_back("--cache-dir=" + scratch.Path("cache"));
  for (int run = -1; run < runs; ++run) {
    std::optional<testing::Process> process;
    const double seconds = SecondsFor([&] {
      process.emplace(command);
      WaitUntil([&process] { return !process->Running(); });
    });
    if (process->Finish().code != 0) throw std::runtime_error(name + ": " + process->Err());
    if (run < 0) continue;
    double user = 0;
    double system = 0;
    double kib = 0;
    std::istringstream(testing::ReadFile(scratch.Path("usage"))) >> user >> system >> kib;
    state.counters[name + "_s"].value += seconds / runs;
    state.counters[name + "_cpu_s"].value += (user + system) / runs;
    state.counters[name + "_mib"].value += kib / 1024 / runs;
  }
}

// One unpaged list of each kind that the wait reads, whose body is received and not parsed.
double RawListSeconds(testing::ApiServer& server) {
  constexpr int kRuns = 10;
  const auto list_all = [&server] {
    for (const char* plural : {"clusters", "machinedeployments", "machinesets", "machines"}) {
      const std::string path =
          absl::StrCat("/apis/cluster.x-k8s.io/v1beta2/namespaces/prod/", plural);
      if (server.CallOnce("GET", path, nullptr).status != 200)
        throw std::runtime_error("cannot list " + path);
    }
  };
  list_all();
  double seconds = 0;
  for (int run = 0; run < kRuns; ++run) seconds += SecondsFor(list_all) / kRuns;
  return seconds;
}

// The argument is the size of the pool.
void DirectWait(benchmark::State& state) {
  const int size = static_cast<int>(state.range(0));
  testing::ApiServer server;
  server.InstallClusterApi();
  server.WriteToEtcd(ObjectTemplate(size).Objects("prod", 0).all());
  const std::string kubeconfig = server.Kubeconfig();
  for ([[maybe_unused]] auto once : state) {
    Measure(state, "rollcall",
            testing::RollcallCommand("wait md/" + ObjectTemplate::PoolName(0),
                                     {"--min-ready", std::to_string(size)}),
            kubeconfig, 10);
    state.counters["raw_list_s"] = RawListSeconds(server);
    Measure(state, "kubectl_get",
            {"kubectl", "get", "clusters,machinedeployments,machinesets,machines", "-o", "json"},
            kubeconfig, 3);
  }
}

ROLLCALL_BENCHMARK(DirectWait)->Arg(300)->Arg(5000);

}  // namespace
}  // namespace rollcall::bench
