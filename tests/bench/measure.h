#pragma once

#include <functional>
#include <vector>

#include <absl/time/clock.h>
#include <benchmark/benchmark.h>

#include "tests/support/process.h"

// Each benchmark runs once, and what it has found is in its counters.
#define ROLLCALL_BENCHMARK(name) BENCHMARK(name)->Iterations(1)->Unit(benchmark::kSecond)

namespace rollcall::bench {

// Looks each millisecond, and throws after ten minutes.
void Until(const std::function<bool()>& happened);

double SecondsFor(const std::function<void()>& work);
double Percentile(std::vector<double> values, int percent);

// Sets counters for the median and the 99th percentile.
void Report(benchmark::State& state, const std::string& name,
            const std::vector<double>& milliseconds);

// Of a process that is running.
double CpuSeconds(const testing::Process& process);
double ResidentMib(const testing::Process& process);
double PeakMib(const testing::Process& process);

}  // namespace rollcall::bench
