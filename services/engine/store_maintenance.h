#pragma once

#include "rollcall/clock.h"
#include "rollcall/store.h"

namespace rollcall {

// Prunes the store incrementally between commits, and tracks whether it accepts writes.
class StoreMaintenance {
 public:
  StoreMaintenance(Store& store, const Clock& clock, absl::Duration retention)
      : store_(store), clock_(clock), retention_(retention) {}

  // Must be called with the outcome of every write.
  void RecordWrite(const absl::Status& outcome, size_t entries);

  // Returns the maximum delay before the next call.
  absl::Duration Step();

  // The last write error. It is cleared when a probe write succeeds after a few seconds without
  // failures.
  const absl::Status& health() const { return health_; }

 private:
  Store& store_;
  const Clock& clock_;
  absl::Duration retention_;
  absl::Status health_;
  absl::Duration next_probe_;
  absl::Duration next_pruning_ = -absl::InfiniteDuration();
  size_t appended_ = 0;  // Entries appended since the last pruning.
};

}  // namespace rollcall
