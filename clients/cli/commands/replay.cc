#include <absl/strings/str_format.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/output/verdicts.h"
#include "clients/cli/targets.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

// The worst verdict, speaking for the whole request.
v1::Verdict Deciding(const v1::WaitForReadyResponse& response) {
  const auto better = [](const v1::Verdict& a, const v1::Verdict& b) {
    return a.state() < b.state();
  };
  v1::Verdict verdict =
      *std::max_element(response.verdicts().begin(), response.verdicts().end(), better);
  verdict.set_state(response.state());
  verdict.mutable_reasons()->MergeFrom(response.reasons());
  return verdict;
}

}  // namespace

absl::StatusOr<int> RunReplay(const Flags& flags) {
  ASSIGN_OR_RETURN(const v1::GetVerdictRequest question,
                   ParseQuestion(flags, "", BuiltinProviders()));
  ASSIGN_OR_RETURN(const Query query,
                   Query::Parse(question.targets(), question.requirements(), BuiltinProviders()));
  if (flags.files.empty()) return InvalidArgument("replay needs a recording; add -f FILE");
  ASSIGN_OR_RETURN(const std::unique_ptr<Playback> playback, OpenFiles(flags));
  if (playback->size() == 0) return InvalidArgument("the input has no events to replay");

  const Style style = Style::OfStandardOutput();
  v1::WaitForReadyResponse response;
  std::string last;
  while (!playback->done()) {
    playback->PlayOne();
    ASSIGN_OR_RETURN(const QueryResult result, playback->EvaluateQuery(query, Detail::kSummary));
    response = ToResponse(result, playback->now());
    const std::string line = flags.json() ? absl::StrCat(Fingerprint(response))
                                          : ProgressLine(response, Steps::kShown, style);
    const std::string gist =
        flags.json() ? line : ProgressLine(WithoutEstimates(response), Steps::kShown, style);
    if (std::exchange(last, gist) == gist) continue;
    const size_t index = playback->position() - 1;
    Print(flags.json()
              ? absl::StrFormat("{\"index\":%d,\"time\":%s,\"verdict\":%s}\n", index,
                                ToJson(response.time()), ToJson(Deciding(response)))
              : absl::StrFormat("%5d  %s  %s\n", index, style.TimeOfDay(playback->now()), line));
  }
  if (!flags.json()) Print(Explanation(response, playback->now(), style));
  return 0;
}

}  // namespace rollcall::cli
