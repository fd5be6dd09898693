#include <absl/strings/str_join.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/progress.h"
#include "clients/cli/output/reports.h"
#include "clients/cli/output/verdicts.h"
#include "clients/cli/targets.h"
#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"

namespace rollcall::cli {
namespace {

struct WaitOptions {
  std::string timeout = "1h";
  std::string stable_for = "0s";
  bool fail_fast = false;
  std::string label;
  ReportFlags reports;
  OutputFlags output;
  TargetFlags targets;
  RequirementFlags requirements;
  DataFlags data;
};

using Response = v1::WaitForReadyResponse;

absl::StatusOr<v1::WaitForReadyRequest> BuildRequest(const WaitOptions& options,
                                                     const v1::GetVerdictRequest& query) {
  const absl::StatusOr<absl::Duration> timeout = ParseDuration(options.timeout);
  const absl::StatusOr<absl::Duration> stable_for = ParseDuration(options.stable_for);
  RETURN_IF_ERROR(Annotate("--timeout", timeout.status()));
  RETURN_IF_ERROR(Annotate("--stable-for", stable_for.status()));
  v1::WaitForReadyRequest request = AsZeroTimeoutWait(query);
  *request.mutable_timeout() = ToProto(*timeout);
  *request.mutable_stable_for() = ToProto(*stable_for);
  request.set_fail_fast(options.fail_fast);
  request.set_label(Excerpt(options.label.empty() ? Environment("ROLLCALL_LABEL") : options.label));
  return request;
}

absl::StatusOr<Response> WaitAndShow(Client& client, const v1::WaitForReadyRequest& request,
                                     const Style& style) {
  ProgressView view(style);
  return client.WaitForReady(request, [&view](const Response& response) { view.Update(response); });
}

absl::StatusOr<Response> Wait(const WaitOptions& options) {
  // Parse once before loading the kubeconfig, so that a usage error is reported first.
  ASSIGN_OR_RETURN(v1::GetVerdictRequest query,
                   ParseQuery(options.targets, options.requirements, options.data));
  RETURN_IF_ERROR(BuildRequest(options, query).status());
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(options.data, options.targets.namespaces));
  ASSIGN_OR_RETURN(query, ParseQuery(options.targets, options.requirements, options.data,
                                     backend.default_namespace()));
  ASSIGN_OR_RETURN(const v1::WaitForReadyRequest request, BuildRequest(options, query));
  if (FromProto(request.stable_for()) > absl::ZeroDuration()) backend.RequireLaterConfirmation();
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, backend.Open(query));

  const bool from_files = backend.type() == Backend::Type::kFiles;
  Style style = Style::OfStandardOutput();
  style.terminal &= !from_files;
  ASSIGN_OR_RETURN(const Response last, options.output.json()
                                            ? client->WaitForReady(request, PrintJson)
                                            : WaitAndShow(*client, request, style));
  Print(options.output.json()
            ? ToJson(last) + "\n"
            : FormatWaitResult(last, from_files ? "end of input" : "timed out", style));
  return last;
}

absl::StatusOr<int> RunWait(const WaitOptions& options) {
  WaitReport report{.command =
                        absl::StrCat("rollcall wait ", absl::StrJoin(options.targets.words, " "))};
  RETURN_IF_ERROR(RunWithReports(
      options.reports, [&options] { return Wait(options); }, report));
  if (report.last->outcome() == Response::OUTCOME_FAILED_FAST) return kExitFailedFast;
  // READY counts only if the service confirmed it, which the outcome says.
  const bool unconfirmed =
      report.last->state() == v1::READY && report.last->outcome() != Response::OUTCOME_READY;
  return unconfirmed ? kExitCannotTell : ExitCodeOf(report.last->state());
}

}  // namespace

void AddWaitCommand(Command& program) {
  const auto [command, options] = AddCommand(
      program, "wait", RunWait, "Wait until a rollout is really finished",
      absl::StrCat(
          "  rollcall wait md/workers -n prod --timeout 20m\n"
          "  rollcall wait cluster/edge --version 1.32 --fail-fast --server 127.0.0.1:7655\n\n",
          kExitCodes));
  Section section(command);
  section.Add("--timeout", &options.timeout, "DURATION",
              "Give up after this long (default 1h); 0 checks once");
  section.Add("--stable-for", &options.stable_for, "DURATION",
              "The targets must stay ready for this long during the wait");
  section.Switch("--fail-fast", &options.fail_fast,
                 "Give up as soon as a target is STALLED or HELD");
  section.Add("--label", &options.label, "TEXT",
              "Identifies this wait in 'rollcall waits' (or set ROLLCALL_LABEL)");
  options.reports.AddTo(section);
  options.output.AddTo(command);
  options.targets.AddTo(command);
  options.requirements.AddTo(command);
  options.data.AddAll(command);
}

}  // namespace rollcall::cli
