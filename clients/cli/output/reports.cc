#include "clients/cli/output/reports.h"

#include <filesystem>
#include <fstream>

#include "clients/cli/flags/data_flags.h"
#include "services/common/files.h"
#include "services/common/status_macros.h"

namespace rollcall::cli {
namespace {

// Does nothing if `path` is empty.
absl::Status WriteReport(const std::string& path, const std::string& text,
                         std::ios::openmode mode) {
  if (path.empty()) return absl::OkStatus();
  if (path == "-")
    return InvalidArgument(
        "--junit and --summary take a file, since standard output is used for progress");
  std::error_code ignored;  // Opening the file reports the error.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  std::ofstream file(path, mode);
  file << text << std::flush;
  if (file) return absl::OkStatus();
  return WriteError(path, errno);
}

}  // namespace

absl::Status RunWithReports(const ReportFlags& flags,
                            const std::function<absl::StatusOr<v1::WaitForReadyResponse>()>& gate,
                            WaitReport& report) {
  // Write the reports beforehand too. A bad path then fails at once, and a job that is killed does
  // not leave an earlier run's successful report behind.
  report.last = absl::AbortedError(
      absl::StrCat("the ", report.is_preflight ? "check" : "wait", " was stopped before it ended"));
  RETURN_IF_ERROR(WriteReport(flags.junit, AsJunit(report), std::ios::trunc));
  RETURN_IF_ERROR(WriteReport(flags.summary, "", std::ios::app));

  const absl::Duration start = RealClock().Elapsed();
  report.last = gate();
  report.took = RealClock().Elapsed() - start;
  absl::Status status = report.last.status();
  status.Update(WriteReport(flags.junit, AsJunit(report), std::ios::trunc));
  status.Update(WriteReport(flags.summary, AsMarkdown(report), std::ios::app));
  return status;
}

}  // namespace rollcall::cli
