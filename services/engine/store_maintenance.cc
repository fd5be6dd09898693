#include "services/engine/store_maintenance.h"

#include <algorithm>

#include <spdlog/spdlog.h>

#include "rollcall/replication.h"

namespace rollcall {
namespace {

// Longer than collectors take to try again. A full disk may have room for a probe and none for
// them.
constexpr absl::Duration kRecovery = absl::Seconds(5);
constexpr absl::Duration kPruneStepInterval = absl::Milliseconds(20);
constexpr absl::Duration kPruneInterval = absl::Seconds(1);
constexpr size_t kMinPruneStep = 200;
constexpr size_t kMaxPruneStep = 20'000;

}  // namespace

void StoreMaintenance::RecordWrite(const absl::Status& outcome, size_t entries) {
  if (outcome.ok()) {
    appended_ += entries;
    return;
  }
  if (IsFenced(outcome)) return;  // Being fenced says nothing against the store.
  if (health_ != outcome)
    spdlog::error("the store does not take writes: {}", std::string(outcome.message()));
  health_ = outcome;
  next_probe_ = clock_.Elapsed() + kRecovery;
}

absl::Duration StoreMaintenance::Step() {
  if (!health_.ok() && clock_.Elapsed() >= next_probe_) {
    std::vector<LogEntry> nothing;
    const absl::Status probe = store_.Append(clock_.Now(), nothing, {});
    RecordWrite(probe, 0);
    if (probe.ok()) {
      spdlog::info("the store takes writes again");
      health_ = probe;
    }
  }
  if (retention_ == absl::InfiniteDuration()) return retention_;
  if (clock_.Elapsed() >= next_pruning_) {
    // Twice what has come in, so that it keeps up with any load that ingest does.
    const size_t limit = std::min(kMinPruneStep + 2 * std::exchange(appended_, 0), kMaxPruneStep);
    const absl::StatusOr<bool> more =
        store_.Prune(clock_.Now() - retention_, static_cast<int>(limit));
    RecordWrite(more.status(), 0);
    next_pruning_ = clock_.Elapsed() + (more.value_or(false) ? kPruneStepInterval : kPruneInterval);
  }
  return next_pruning_ - clock_.Elapsed();
}

}  // namespace rollcall
