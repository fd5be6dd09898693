#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/output/progress.h"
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
  RETURN_IF_ERROR(Within("--timeout", timeout.status()));
  RETURN_IF_ERROR(Within("--stable-for", stable_for.status()));
  v1::WaitForReadyRequest request = AsSingleLook(question);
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

}  // namespace

absl::StatusOr<int> RunWait(const Flags& flags) {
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
  return last.outcome() == Response::OUTCOME_FAILED_FAST ? kExitFailedFast
                                                         : ExitCodeOf(last.state());
}

}  // namespace rollcall::cli
