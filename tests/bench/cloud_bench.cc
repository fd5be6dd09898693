// What a collector of many EKS clusters costs, and whether one slow region delays another.

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>

#include "tests/bench/measure.h"
#include "tests/support/fake_eks.h"
#include "tests/support/test_service.h"

namespace rollcall::bench {
namespace {

constexpr int kClusters = 200;

// The argument is the latency of a second region, in seconds. With 0 it is as quick as the first,
// which is the baseline.
void EksCollector(benchmark::State& state) {
  testing::FakeEks eks;
  eks.clusters = {testing::EksCluster("far", "us-east-1")};
  for (int i = 0; i < kClusters; ++i) {
    testing::EksCluster& cluster = eks.clusters.emplace_back(absl::StrCat("c", i));
    for (const char* group : {"gpu", "spot", "system"}) cluster.AddGroup(group);
  }
  eks.latency["eu-west-1"] = absl::Milliseconds(20);
  eks.latency["us-east-1"] = absl::Milliseconds(20) + absl::Seconds(state.range(0));
  testing::TestService service;
  service.Start();
  const auto calls = [&eks] {
    return static_cast<double>(absl::c_count_if(eks.server.requests(), [](const auto& request) {
      return absl::StrContains(request.headers.at("Authorization"), "/eu-west-1/");
    }));
  };

  for ([[maybe_unused]] auto once : state) {
    const testing::Process collector(
        testing::RollcallCommand("collect --source aws --eks eu-west-1,us-east-1 --server " +
                                 service.address()),
        eks.Environment());
    state.counters["first_poll_s"] = SecondsFor([&] {
      WaitUntil([&] {
        absl::SleepFor(absl::Milliseconds(250));
        return absl::StrContains(service.RunClient("sources").out,
                                 "watching: EKSCluster in eu-west-1");
      });
    });
    const double after_poll = state.counters["calls_per_poll"] = calls();
    state.counters["collector_cpu_s"] = CpuSeconds(collector);
    state.counters["collector_mib"] = PeakMib(collector);
    state.counters["status_s"] = SecondsFor([&] {
      if (service.RunClient("status eksnodegroup/c7/web").code != 0)
        state.SkipWithError("not ready");
    });
    state.counters["calls_per_status"] = calls() - after_poll;
  }
}

ROLLCALL_BENCHMARK(EksCollector)->Arg(0)->Arg(15);

}  // namespace
}  // namespace rollcall::bench
