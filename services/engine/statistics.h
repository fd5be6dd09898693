#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include <absl/time/time.h>

#include "rollcall/v1/fleet.pb.h"
#include "rollcall/v1/rollout.pb.h"

namespace rollcall {

// Counters and histograms since the process started.
struct Statistics {
  struct DurationHistogram {
    static constexpr std::array<double, 10> kBounds = {30,   60,   120,  300,      600,
                                                       1200, 1800, 3600, 3 * 3600, 24 * 3600};

    // The number of samples at or below each bound. Bounds are in seconds.
    std::array<int64_t, kBounds.size()> cumulative_counts{};
    int64_t count = 0;
    double seconds = 0;

    void Add(absl::Duration duration) {
      ++count;
      seconds += absl::ToDoubleSeconds(duration);
      for (size_t i = 0; i < kBounds.size(); ++i)
        cumulative_counts[i] += duration <= absl::Seconds(kBounds[i]) ? 1 : 0;
    }
  };

  int64_t deltas = 0;
  int64_t commits = 0;
  int64_t failed_commits = 0;
  absl::Duration commit_time;
  // Only rollouts whose start was observed.
  std::map<std::pair<v1::Rollout::Kind, v1::Rollout::Outcome>, DurationHistogram> rollouts;
  std::map<v1::WaitForReadyResponse::Outcome, DurationHistogram> waits;
};

}  // namespace rollcall
