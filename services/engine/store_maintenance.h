#pragma once

#include "rollcall/clock.h"
#include "rollcall/store.h"

namespace rollcall {

// Looks after the store between commits: prunes it a little at a time, and knows whether it takes
// writes.
class StoreMaintenance {
 public:
  StoreMaintenance(Store& store, const Clock& clock, absl::Duration retention)
      : store_(store), clock_(clock), retention_(retention) {}

  // Takes the outcome of every write.
  void RecordWrite(const absl::Status& outcome, size_t entries);

  // Returns how long it can be left alone.
  absl::Duration Step();

  // The last failure, until the store has gone a few seconds without one and has taken a write.
  const absl::Status& health() const { return health_; }

 private:
  Store& store_;
  const Clock& clock_;
  absl::Duration retention_;
  absl::Status health_;
  absl::Duration next_probe_;
  absl::Duration next_pruning_ = -absl::InfiniteDuration();
  size_t appended_ = 0;  // Since the last pruning.
};

}  // namespace rollcall
