#include "tests/bench/measure.h"

#include <algorithm>
#include <ctime>

namespace rollcall::bench {
namespace {

double StatusMib(const testing::Process& process, const std::string& field) {
  const std::string status =
      testing::ReadFile("/proc/" + std::to_string(process.pid()) + "/status");
  return std::stod(status.substr(status.find(field) + field.size())) / 1024;
}

}  // namespace

void WaitUntil(const std::function<bool()>& condition) {
  for (const absl::Time limit = absl::Now() + absl::Minutes(10); !condition();
       absl::SleepFor(absl::Milliseconds(1))) {
    if (absl::Now() > limit) throw std::runtime_error("timed out waiting for a condition");
  }
}

double SecondsFor(const std::function<void()>& work) {
  const absl::Time start = absl::Now();
  work();
  return absl::ToDoubleSeconds(absl::Now() - start);
}

double Percentile(std::vector<double> values, int percent) {
  std::sort(values.begin(), values.end());
  return values.at((values.size() * percent + 99) / 100 - 1);
}

void ReportPercentiles(benchmark::State& state, const std::string& name,
                       const std::vector<double>& milliseconds) {
  state.counters[name + "_p50_ms"] = Percentile(milliseconds, 50);
  state.counters[name + "_p99_ms"] = Percentile(milliseconds, 99);
}

double CpuSeconds(const testing::Process& process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process.pid(), &clock) != 0 || clock_gettime(clock, &time) != 0)
    throw std::runtime_error("the process has ended");
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(time));
}

double ResidentMib(const testing::Process& process) { return StatusMib(process, "VmRSS:"); }
double PeakMib(const testing::Process& process) { return StatusMib(process, "VmHWM:"); }

}  // namespace rollcall::bench
