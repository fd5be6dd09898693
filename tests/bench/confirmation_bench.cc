// What it costs a real API server to confirm one pool of 20, alone and among others.

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "tests/bench/measure.h"
#include "tests/bench/object_template.h"
#include "tests/bench/workload.h"
#include "tests/support/api_server.h"

namespace rollcall::bench {
namespace {

// The bytes that the server has sent in reply to lists of Cluster API's kinds.
double BytesListed(testing::ApiServer& server) {
  const std::string metrics = server.CallOnce("GET", "/metrics", nullptr).body;
  double sum = 0;
  for (const absl::string_view line : absl::StrSplit(metrics, '\n')) {
    double bytes = 0;
    if (absl::StartsWith(line, "apiserver_response_sizes_sum") &&
        absl::StrContains(line, "cluster.x-k8s.io") && absl::StrContains(line, "verb=\"LIST\"") &&
        absl::SimpleAtod(line.substr(line.rfind(' ')), &bytes))
      sum += bytes;
  }
  return sum;
}

// The argument is the number of other pools of 20 in its namespace.
void Confirmation(benchmark::State& state) {
  constexpr int kRuns = 5;
  const ObjectTemplate object_template(kPoolSize);
  testing::ApiServer server;
  server.InstallClusterApi();
  for (int pool = 0; pool <= state.range(0); ++pool)
    server.WriteToEtcd(object_template.Objects("prod", pool).all());
  testing::TestService service;
  service.Start("--confirmation-timeout 1m");
  const testing::Process collector(testing::RollcallCommand(
      "collect --source s0 --server " + service.address(), {"--kubeconfig", server.Kubeconfig()}));
  AwaitFirstPool(service);

  for ([[maybe_unused]] auto once : state) {
    const double bytes = BytesListed(server);
    std::vector<double> times(kRuns);
    for (double& time : times) {
      absl::SleepFor(absl::Seconds(1));  // A source's rounds are rate-limited.
      time = 1000 * SecondsFor([&service] { AwaitFirstPool(service); });
    }
    state.counters["median_ms"] = Percentile(times, 50);
    state.counters["listed_kb"] = (BytesListed(server) - bytes) / kRuns / 1000;
  }
}
ROLLCALL_BENCHMARK(Confirmation)->Arg(0)->Arg(250);

}  // namespace
}  // namespace rollcall::bench
