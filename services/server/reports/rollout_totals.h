#pragma once

#include "services/server/reports/totals.h"

namespace rollcall {

// Adds up the rollouts of a period.
class RolloutTotals {
 public:
  // `summary` must have its period, and outlive this.
  explicit RolloutTotals(v1::Summary& summary);

  // The rollout must have begun in the period, and have its ID.
  void Add(const v1::Rollout& rollout, const std::string& provider);

  // Completes the summary, and returns what its figures leave out.
  std::vector<std::string> Finish();

 private:
  struct Pool {
    v1::Summary::Pool totals;
    Durations durations;
    absl::Duration longest;
  };

  void AddSlowestPools();

  v1::Summary& summary_;
  std::map<std::string, std::map<v1::Rollout::Kind, Durations>> by_provider_;
  std::map<v1::Machine::Stage, Durations> by_stage_;
  std::map<std::pair<std::string, std::string>, Pool> by_pool_;  // By source and uid.
  CauseTotals causes_;
  absl::Duration lost_;
  int start_unobserved_ = 0;
  int partly_observed_ = 0;
  int without_causes_ = 0;
};

}  // namespace rollcall
