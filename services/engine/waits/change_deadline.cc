#include "services/engine/waits/change_deadline.h"

#include "services/common/times.h"

namespace rollcall {

bool ChangeDeadline::IsOverdue(const QueryResult& result, absl::Duration elapsed,
                               v1::WaitForReadyResponse& response) {
  if (result.change == QueryResult::Change::kArrived) within_ = absl::InfiniteDuration();
  if (result.change != QueryResult::Change::kNotArrived || elapsed < within_) return false;
  Finding finding(codes::kChangeOverdue,
                  "the required change has not arrived within " + FormatRoundedDuration(within_),
                  /*about_machines=*/false);
  *response.add_reasons() =
      finding.Hint("check that the step which makes the change ran, and against this cluster")
          .ToReason("");
  return true;
}

}  // namespace rollcall
