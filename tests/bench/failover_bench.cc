// How soon a wait goes on when the replica that has both it and its collector dies.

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

// The argument is the signal. SIGSTOP stands for a machine that is lost, and closes no connection;
// and 0, which does nothing, is the baseline.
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
  std::vector<double> going_on;
  std::vector<double> ready;
  for ([[maybe_unused]] auto once : state) {
    for (int trial = 0; trial < kTrials; ++trial) {
      const std::string source = " --source s" + std::to_string(trial);
      for (testing::TestService& replica : replicas) replica.Kill();
      replicas[0].Start();
      const Process collector(RollcallCommand("collect -f " + file + source + server));
      replicas[0].Ask("wait md/workers" + source);
      Process waiter(RollcallCommand("wait md/workers -o json --stable-for 1h" + source + server));
      waiter.Prints("NOT_STABLE_YET");
      for (const int other : {1, 2}) replicas[other].Start();
      absl::SleepFor(absl::Milliseconds(400 * trial));  // At different points between two pings.

      const size_t seen = waiter.Out().size();
      const absl::Time death = absl::Now();
      replicas[0].process().Signal(signal);
      Process gate(RollcallCommand("wait md/workers" + source + " --server " + addresses[1]));
      std::optional<absl::Time> resumed;
      std::optional<absl::Time> passed;
      Until([&] {
        if (!resumed &&
            (signal == 0 || waiter.Out().find("NOT_STABLE_YET", seen) != std::string::npos))
          resumed = absl::Now();
        if (!passed && !gate.Running()) passed = absl::Now();
        return resumed && passed;
      });
      if (gate.Finish().code != 0) state.SkipWithError("the wait did not pass");
      going_on.push_back(absl::ToDoubleSeconds(*resumed - death));
      ready.push_back(absl::ToDoubleSeconds(*passed - death));
    }
  }
  state.counters["worst_going_on_s"] = Percentile(going_on, 100);
  state.counters["worst_ready_s"] = Percentile(ready, 100);
}

ROLLCALL_BENCHMARK(Failover)->ArgName("signal")->Arg(0)->Arg(SIGKILL)->Arg(SIGSTOP);

}  // namespace
}  // namespace rollcall::bench
