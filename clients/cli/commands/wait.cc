#include <filesystem>
#include <fstream>

#include <absl/strings/str_join.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/output/progress.h"
#include "clients/cli/output/reports.h"
#include "clients/cli/output/verdicts.h"
#include "clients/cli/targets.h"
#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

using Response = v1::WaitForReadyResponse;

absl::StatusOr<v1::WaitForReadyRequest> RequestFor(const Flags& flags,
                                                   const v1::GetVerdictRequest& question) {
  const absl::StatusOr<absl::Duration> timeout = ParseDuration(flags.timeout);
  const absl::StatusOr<absl::Duration> stable_for = ParseDuration(flags.stable_for);
  RETURN_IF_ERROR(Annotate("--timeout", timeout.status()));
  RETURN_IF_ERROR(Annotate("--stable-for", stable_for.status()));
  v1::WaitForReadyRequest request = AsZeroTimeoutWait(question);
  *request.mutable_timeout() = ToProto(*timeout);
  *request.mutable_stable_for() = ToProto(*stable_for);
  request.set_fail_fast(flags.fail_fast);
  request.set_label(Excerpt(flags.label.empty() ? Environment("ROLLCALL_LABEL") : flags.label));
  return request;
}

absl::StatusOr<Response> WaitAndShow(Client& client, const v1::WaitForReadyRequest& request,
                                     const Style& style) {
  ProgressView view(style);
  return client.WaitForReady(request, [&view](const Response& response) { view.Update(response); });
}

absl::StatusOr<Response> Wait(const Flags& flags) {
  // First without the kubeconfig, so that a slip in the command is reported before anything else.
  ASSIGN_OR_RETURN(v1::GetVerdictRequest question, ParseQuestion(flags, "", BuiltinProviders()));
  RETURN_IF_ERROR(RequestFor(flags, question).status());
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(flags));
  ASSIGN_OR_RETURN(question, ParseQuestion(flags, backend.default_namespace(), BuiltinProviders()));
  ASSIGN_OR_RETURN(const v1::WaitForReadyRequest request, RequestFor(flags, question));
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, backend.Open(question));

  const bool from_files = backend.type() == Backend::Type::kFiles;
  Style style = Style::OfStandardOutput();
  style.terminal &= !from_files;
  ASSIGN_OR_RETURN(const Response last, flags.json() ? client->WaitForReady(request, PrintJson)
                                                     : WaitAndShow(*client, request, style));
  Print(flags.json() ? ToJson(last) + "\n"
                     : Ending(last, from_files ? "end of input" : "timed out", style));
  return last;
}

// Writes nothing where there is no path.
absl::Status Save(const std::string& path, const std::string& text, std::ios::openmode mode) {
  if (path.empty()) return absl::OkStatus();
  if (path == "-")
    return InvalidArgument(
        "--junit and --summary take a file, since standard output has the progress");
  std::error_code ignored;  // Opening the file says what is wrong.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  std::ofstream file(path, mode);
  file << text << std::flush;
  if (file) return absl::OkStatus();
  return WriteError(path, errno);
}

}  // namespace

absl::StatusOr<int> RunWait(const Flags& flags) {
  // Before the wait, so that a bad path is found now, and a job that is killed does not leave an
  // earlier run's success behind.
  WaitReport report{.question = absl::StrCat("rollcall wait ", absl::StrJoin(flags.targets, " ")),
                    .last = absl::AbortedError("the wait was stopped before it ended")};
  RETURN_IF_ERROR(Save(flags.junit, AsJunit(report), std::ios::trunc));
  RETURN_IF_ERROR(Save(flags.summary, "", std::ios::app));

  const absl::Duration start = RealClock().Elapsed();
  report.last = Wait(flags);
  report.took = RealClock().Elapsed() - start;
  absl::Status status = report.last.status();
  status.Update(Save(flags.junit, AsJunit(report), std::ios::trunc));
  status.Update(Save(flags.summary, AsMarkdown(report), std::ios::app));
  RETURN_IF_ERROR(status);
  return report.last->outcome() == Response::OUTCOME_FAILED_FAST ? kExitFailedFast
                                                                 : ExitCodeOf(report.last->state());
}

}  // namespace rollcall::cli
