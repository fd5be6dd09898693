#pragma once

#include <optional>

#include "rollcall/v1/fleet.pb.h"
#include "services/engine/verdicts/evaluate_query.h"

namespace rollcall {

// Tracks `change_within` for one wait.
class ChangeDeadline {
 public:
  explicit ChangeDeadline(std::optional<absl::Duration> within = std::nullopt)
      : within_(within.value_or(absl::InfiniteDuration())) {}

  // How long after the wait's start the change is due. Infinite once it has arrived.
  absl::Duration within() const { return within_; }

  // Call with each result. If the change is known not to have arrived in time, returns true and
  // adds the reason to `response`.
  bool IsOverdue(const QueryResult& result, absl::Duration elapsed,
                 v1::WaitForReadyResponse& response);

 private:
  absl::Duration within_;
};

}  // namespace rollcall
