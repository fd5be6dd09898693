#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include <absl/time/time.h>

#include "rollcall/v1/report.pb.h"

namespace rollcall {

// Collects durations for their percentiles.
class Durations {
 public:
  // A duration from a sample has the weight of the number that it stands for.
  void Add(absl::Duration duration, double weight = 1) { samples_.emplace_back(duration, weight); }
  bool empty() const { return samples_.empty(); }
  v1::Percentiles Percentiles() const;

 private:
  std::vector<std::pair<absl::Duration, double>> samples_;
};

// Adds up the losses of rollouts by cause. Losses without one are added up by stage.
class CauseTotals {
 public:
  // Returns the time that the rollout lost. It must have its ID.
  absl::Duration Add(const v1::Rollout& rollout);
  // Largest first.
  std::vector<v1::CauseTotal> Largest(size_t limit) const;

 private:
  struct Total {
    v1::CauseTotal total;
    absl::Duration largest_loss;
    int64_t last_rollout = 0;
  };

  std::map<std::tuple<std::string, std::string, int>, Total>
      totals_;  // By code, subject and stage.
  int64_t rollouts_ = 0;
};

}  // namespace rollcall
