#include <absl/strings/str_format.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/exit_codes.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/verdicts.h"
#include "clients/cli/targets.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/engine/waits/change_deadline.h"

namespace rollcall::cli {
namespace {

struct ReplayOptions {
  OutputFlags output;
  TargetFlags targets;
  RequirementFlags requirements;
  DataFlags data;
};

// Returns the worst verdict, with the state and reasons of the overall request.
v1::Verdict OverallVerdict(const v1::WaitForReadyResponse& response) {
  const auto better = [](const v1::Verdict& a, const v1::Verdict& b) {
    return a.state() < b.state();
  };
  v1::Verdict verdict =
      *std::max_element(response.verdicts().begin(), response.verdicts().end(), better);
  verdict.set_state(response.state());
  verdict.mutable_reasons()->MergeFrom(response.reasons());
  return verdict;
}

absl::StatusOr<int> RunReplay(const ReplayOptions& options) {
  ASSIGN_OR_RETURN(const v1::GetVerdictRequest request,
                   ParseQuery(options.targets, options.requirements, options.data));
  ASSIGN_OR_RETURN(Query query, Query::Parse(request.targets(), request.requirements(),
                                             options.data.kinds.providers()));
  if (options.data.files.empty()) return InvalidArgument("replay needs a recording; add -f FILE");
  ASSIGN_OR_RETURN(const std::unique_ptr<Playback> playback, OpenFiles(options.data));
  if (playback->size() == 0) return InvalidArgument("the input has no events to replay");

  const Style style = Style::OfStandardOutput();
  v1::WaitForReadyResponse response;
  std::string last_key;
  ChangeDeadline change_deadline(query.requirements.change_within);
  const absl::Time start = playback->now();
  bool is_overdue = false;
  while (!playback->done() && !is_overdue) {
    playback->PlayOne();
    ASSIGN_OR_RETURN(const QueryResult result, playback->EvaluateQuery(query, Detail::kSummary));
    response = ToResponse(result, playback->now());
    is_overdue = change_deadline.IsOverdue(result, playback->now() - start, response);
    const std::string line = options.output.json()
                                 ? absl::StrCat(Fingerprint(response))
                                 : ProgressLine(response, RoutineSteps::kShown, style);
    const std::string change_key =
        options.output.json()
            ? line
            : ProgressLine(WithoutEstimates(response), RoutineSteps::kShown, style);
    if (std::exchange(last_key, change_key) == change_key) continue;
    const size_t index = playback->position() - 1;
    Print(options.output.json()
              ? absl::StrFormat("{\"index\":%d,\"time\":%s,\"verdict\":%s}\n", index,
                                ToJson(response.time()), ToJson(OverallVerdict(response)))
              : absl::StrFormat("%5d  %s  %s\n", index, style.TimeOfDay(playback->now()), line));
  }
  if (!options.output.json()) Print(Explanation(response, playback->now(), style));
  return is_overdue ? kExitFailedFast : 0;
}

}  // namespace

void AddReplayCommand(Command& program) {
  const auto [command, options] =
      AddCommand(program, "replay", RunReplay, "Print each change of verdict in a recording",
                 "  rollcall replay md/workers -f upgrade.jsonl.gz");
  options.output.AddTo(command);
  options.targets.AddTo(command);
  options.requirements.AddTo(command);
  options.data.AddFiles(command);
}

}  // namespace rollcall::cli
