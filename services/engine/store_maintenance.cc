#include "services/engine/store_maintenance.h"

#include <algorithm>

#include <spdlog/spdlog.h>

#include "rollcall/replication.h"

namespace rollcall {
namespace {

// Longer than the collectors' retry interval, because a full disk may have room for a probe but not
// for their writes.
constexpr absl::Duration kProbeDelay = absl::Seconds(5);
constexpr absl::Duration kPruneStepInterval = absl::Milliseconds(20);
constexpr absl::Duration kPruneInterval = absl::Seconds(1);
constexpr size_t kMinPruneEntries = 200;
constexpr size_t kMaxPruneEntries = 20'000;

}  // namespace

void StoreMaintenance::RecordWrite(const absl::Status& outcome, size_t entries) {
  if (outcome.ok()) {
    appended_ += entries;
    return;
  }
  if (IsFenced(outcome)) return;  // Fencing does not mean that the store is unhealthy.
  if (health_ != outcome)
    spdlog::error("writes to the store are failing: {}", std::string(outcome.message()));
  health_ = outcome;
  next_probe_ = clock_.Elapsed() + kProbeDelay;
}

absl::Duration StoreMaintenance::Step() {
  if (!health_.ok() && clock_.Elapsed() >= next_probe_) {
    std::vector<LogEntry> no_entries;
    const absl::Status probe = store_.Append(clock_.Now(), no_entries, {});
    RecordWrite(probe, 0);
    if (probe.ok()) {
      spdlog::info("writes to the store are succeeding again");
      health_ = probe;
    }
  }
  if (retention_ == absl::InfiniteDuration()) return retention_;
  if (clock_.Elapsed() >= next_pruning_) {
    // Prune twice as many entries as were appended, to keep up with any ingest rate.
    const size_t limit =
        std::min(kMinPruneEntries + 2 * std::exchange(appended_, 0), kMaxPruneEntries);
    const absl::StatusOr<bool> more =
        store_.Prune(clock_.Now() - retention_, static_cast<int>(limit));
    RecordWrite(more.status(), 0);
    next_pruning_ = clock_.Elapsed() + (more.value_or(false) ? kPruneStepInterval : kPruneInterval);
  }
  return next_pruning_ - clock_.Elapsed();
}

}  // namespace rollcall
