// How soon a wait resumes when the replica that serves both it and its collector fails.

#include <csignal>
#include <deque>

#include <absl/strings/str_join.h>

#include "tests/bench/measure.h"
#include "tests/support/postgres_server.h"
#include "tests/support/test_service.h"

namespace rollcall::bench {
namespace {

using testing::Process;
using testing::RollcallCommand;

// The argument is the signal. SIGSTOP simulates a lost machine, since it closes no connection.
// Signal 0 does nothing, and is the baseline.
void Failover(benchmark::State& state) {
  constexpr int kTrials = 5;
  const int signal = static_cast<int>(state.range(0));
  const testing::PostgresServer postgres;
  std::deque<testing::TestService> replicas;
  std::vector<std::string> addresses;
  while (replicas.size() < 3) {
    replicas.emplace_back(postgres.url()).Start();
    addresses.push_back(replicas.back().address());
  }
  const std::string server = " --server " + absl::StrJoin(addresses, ",");
  const std::string file = replicas[0].files().Write("pool.json", testing::FinishedPool().AsList());
  std::vector<double> resume_times;
  std::vector<double> ready;
  for ([[maybe_unused]] auto once : state) {
    for (int trial = 0; trial < kTrials; ++trial) {
      const std::string source = " --source s" + std::to_string(trial);
      for (testing::TestService& replica : replicas) replica.Kill();
      replicas[0].Start();
      const Process collector(RollcallCommand("collect -f " + file + source + server));
      replicas[0].RunClient("wait md/workers" + source);
      Process waiter(RollcallCommand("wait md/workers -o json --stable-for 1h" + source + server));
      waiter.Prints("NOT_STABLE_YET");
      for (const int other : {1, 2}) replicas[other].Start();
      absl::SleepFor(absl::Milliseconds(400 * trial));  // At different points between two pings.

      const size_t seen = waiter.Out().size();
      const absl::Time failed_at = absl::Now();
      replicas[0].process().Signal(signal);
      Process gate(RollcallCommand("wait md/workers" + source + " --server " + addresses[1]));
      std::optional<absl::Time> resumed;
      std::optional<absl::Time> passed;
      WaitUntil([&] {
        if (!resumed &&
            (signal == 0 || waiter.Out().find("NOT_STABLE_YET", seen) != std::string::npos))
          resumed = absl::Now();
        if (!passed && !gate.Running()) passed = absl::Now();
        return resumed && passed;
      });
      if (gate.Finish().code != 0) state.SkipWithError("the wait did not pass");
      resume_times.push_back(absl::ToDoubleSeconds(*resumed - failed_at));
      ready.push_back(absl::ToDoubleSeconds(*passed - failed_at));
    }
  }
  state.counters["worst_resumed_s"] = Percentile(resume_times, 100);
  state.counters["worst_ready_s"] = Percentile(ready, 100);
}

ROLLCALL_BENCHMARK(Failover)->ArgName("signal")->Arg(0)->Arg(SIGKILL)->Arg(SIGSTOP);

}  // namespace
}  // namespace rollcall::bench
