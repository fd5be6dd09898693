#include "services/server/reports/report.h"

#include "services/common/status_macros.h"
#include "services/common/times.h"

namespace rollcall {

absl::StatusOr<v1::GetReportResponse> GetReport(const HistoryReader& history_reader,
                                                const v1::GetReportRequest& request,
                                                const AccessScope& access) {
  if (request.has_since() && !request.rollout_id().empty())
    return InvalidArgument(
        "a report is on one rollout or on a period; remove --rollout or --since");
  if (!request.has_since() && request.has_until())
    return InvalidArgument("a period needs a start; add --since");
  if (!request.has_since() && request.target().kind().empty())
    return InvalidArgument(
        "give a target such as machinedeployment/workers for a post-mortem, or --since for the "
        "summary of a period");
  ASSIGN_OR_RETURN(v1::GetReportResponse response,
                   request.has_since() ? WriteSummary(history_reader, request, access)
                                       : WritePostMortem(history_reader, request, access));
  *response.mutable_time() = ToProto(history_reader.clock.Now());
  return response;
}

}  // namespace rollcall
