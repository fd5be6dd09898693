#pragma once

#include <functional>
#include <vector>

#include <absl/time/clock.h>
#include <benchmark/benchmark.h>

#include "tests/support/process.h"

// Each benchmark runs once, and reports its results as counters.
#define ROLLCALL_BENCHMARK(name) BENCHMARK(name)->Iterations(1)->Unit(benchmark::kSecond)

namespace rollcall::bench {

// Polls every millisecond, and throws after ten minutes.
void WaitUntil(const std::function<bool()>& condition);

double SecondsFor(const std::function<void()>& work);
double Percentile(std::vector<double> values, int percent);

// Sets counters for the median and the 99th percentile.
void ReportPercentiles(benchmark::State& state, const std::string& name,
                       const std::vector<double>& milliseconds);

// Resource usage of a running process.
double CpuSeconds(const testing::Process& process);
double ResidentMib(const testing::Process& process);
double PeakMib(const testing::Process& process);

}  // namespace rollcall::bench
