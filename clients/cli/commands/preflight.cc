#include <absl/strings/str_join.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/exit_codes.h"
#include "clients/cli/output/reports.h"
#include "clients/cli/output/verdicts.h"
#include "clients/cli/targets.h"
#include "services/common/status_macros.h"

namespace rollcall::cli {
namespace {

struct PreflightOptions {
  ReportFlags reports;
  OutputFlags output;
  TargetFlags targets;
  RequirementFlags requirements;
  DataFlags data;
};

v1::PreflightRequest ToRequest(const v1::GetVerdictRequest& query) {
  v1::PreflightRequest request;
  *request.mutable_targets() = query.targets();
  request.set_version(query.requirements().version());
  *request.mutable_ignore() = query.requirements().ignore();
  *request.mutable_block_on() = query.requirements().block_on();
  *request.mutable_exclude() = query.requirements().exclude();
  request.set_role(query.requirements().role());
  return request;
}

// Returns the result in the form that reports are written from.
absl::StatusOr<v1::WaitForReadyResponse> Check(const PreflightOptions& options) {
  RETURN_IF_ERROR(ParseQuery(options.targets, options.requirements, options.data).status());
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(options.data, options.targets.namespaces));
  ASSIGN_OR_RETURN(
      const v1::GetVerdictRequest query,
      ParseQuery(options.targets, options.requirements, options.data, backend.default_namespace()));
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client,
                   backend.Open(query, /*reads_workloads=*/true));
  ASSIGN_OR_RETURN(const v1::PreflightResponse response, client->Preflight(ToRequest(query)));

  v1::WaitForReadyResponse result;
  *result.mutable_time() = response.time();
  result.set_state(response.state());
  *result.mutable_verdicts() = response.verdicts();
  *result.mutable_reasons() = response.reasons();
  Print(options.output.json() ? ToJson(response) + "\n"
                              : FormatPreflight(result, Style::OfStandardOutput()));
  return result;
}

absl::StatusOr<int> RunPreflight(const PreflightOptions& options) {
  WaitReport report{
      .command = absl::StrCat("rollcall preflight ", absl::StrJoin(options.targets.words, " ")),
      .is_preflight = true};
  RETURN_IF_ERROR(RunWithReports(
      options.reports, [&options] { return Check(options); }, report));
  return ExitCodeOf(report.last->state());
}

}  // namespace

void AddPreflightCommand(Command& program) {
  const auto [command, options] = AddCommand(
      program, "preflight", RunPreflight, "Say what would stop or hurt a rollout, before it starts",
      "  rollcall preflight nodegroups --all --version 1.34\n"
      "  rollcall preflight cluster/edge --ignore NOT_CHECKED --server 127.0.0.1:7655\n\n"
      "Exit codes: 0 nothing blocks, 1 something does, 2 bad usage or input, 3 cannot tell.");
  Section section(command);
  section.Add("--version", &options.requirements.version, "VERSION",
              "The version that the rollout would move to");
  options.requirements.AddFilters(section);
  options.reports.AddTo(section);
  options.output.AddTo(command);
  options.targets.AddTo(command);
  options.data.AddAll(command);
}

}  // namespace rollcall::cli
