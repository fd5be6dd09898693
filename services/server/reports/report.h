#pragma once

// Reports read only the store, so they may run on any thread, and do not block ingestion.

#include "rollcall/v1/report.pb.h"
#include "services/server/history/history.h"

namespace rollcall {

absl::StatusOr<v1::GetReportResponse> GetReport(const HistoryReader& history_reader,
                                                const v1::GetReportRequest& request,
                                                const AccessScope& access = {});

// The two kinds of report that GetReport() chooses between.
absl::StatusOr<v1::GetReportResponse> WritePostMortem(const HistoryReader& history_reader,
                                                      const v1::GetReportRequest& request,
                                                      const AccessScope& access);
absl::StatusOr<v1::GetReportResponse> WriteSummary(const HistoryReader& history_reader,
                                                   const v1::GetReportRequest& request,
                                                   const AccessScope& access);

}  // namespace rollcall
