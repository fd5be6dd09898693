#include "services/engine/verdicts/ready_for.h"

#include <absl/strings/str_cat.h>

#include "services/common/times.h"
#include "services/engine/rollouts/soak.h"
#include "services/engine/verdicts/view_access.h"

namespace rollcall {
namespace {

// Whether the request accepts something that the history of the whole pool does not.
bool IsRelaxed(const Requirements& requirements, const View& view) {
  const auto leaves_out_a_pool = [](const View* each) {
    return absl::c_any_of(ViewAccess::ReadsOf(*each).pools,
                          [](const auto& pool) { return !pool.second; });
  };
  return requirements.max_outdated ||
         absl::c_linear_search(requirements.ignore, &codes::kMachinesOutdated) ||
         absl::c_any_of(ViewAccess::AllViewsOf(view), leaves_out_a_pool);
}

const char* HintWithoutSoak(const Requirements& requirements, const View& view,
                            const v1::SoakHistory& history) {
  if (IsRelaxed(requirements, view)) {
    return "the history is of all its machines, and tolerates no outdated ones; ask about the "
           "pools that matter, or use --stable-for";
  }
  if (!requirements.version.empty() && HasOutdatedMachines(history)) {
    return "the history counts Nodes that are behind the control plane as outdated, whatever the "
           "version asked for; use --stable-for";
  }
  return "ask again in a moment; if this lasts, 'rollcall status' shows that verdict";
}

}  // namespace

std::optional<v1::Soak> CheckReadyFor(const Requirements& requirements, const View& view,
                                      const v1::Record& pool, const v1::SoakHistory& history,
                                      Findings& findings) {
  SoakAnswer answer =
      AskSoak(history, {.rolled_out = requirements.goal == v1::Requirements::GOAL_ROLLED_OUT,
                        .version = requirements.version,
                        .generation = requirements.generation,
                        .has_annotations = !requirements.annotations.empty(),
                        .ignore = requirements.ignore,
                        .block_on = requirements.block_on});
  if (answer.since && !IsSoakCurrent(history, SourcesOf(view)))
    answer = {.interruption = "it was not observed"};
  const std::string needed = FormatRoundedDuration(requirements.ready_for);
  if (!answer.since) {
    findings
        .Add(codes::kNotReadyLongEnough,
             absl::StrCat(ShortName(pool), " must meet the requirements for ", needed,
                          ", and its history does not show that it has begun to"))
        .About(pool)
        .Quote("at its last stored verdict, " + answer.interruption)
        .Hint(HintWithoutSoak(requirements, view, history));
    return std::nullopt;
  }
  const absl::Time passes_at = *answer.since + requirements.ready_for;
  if (view.now() < passes_at) {
    findings
        .Add(codes::kNotReadyLongEnough,
             absl::StrCat(ShortName(pool), " has met the requirements since ",
                          FormatUtc(*answer.since), ", and needs ", needed, " of that"))
        .About(pool)
        .Since(answer.since)
        // Rounded up, so that a request at the time that is printed passes.
        .NotBefore(absl::UnixEpoch() + absl::Ceil(passes_at - absl::UnixEpoch(), absl::Seconds(1)))
        .Quote("last interruption: " + answer.interruption);
    findings.RecheckAt(passes_at);
  }
  return answer.ToProto();
}

void ReportLastSoak(const std::vector<v1::Verdict>& verdicts, Findings& overall) {
  const v1::Verdict* last = nullptr;
  for (const v1::Verdict& verdict : verdicts) {
    if (verdict.state() == v1::READY) continue;
    const v1::Reason& reason = verdict.reasons(0);
    if (reason.code() != codes::kNotReadyLongEnough.name || !reason.has_not_before()) return;
    if (last == nullptr || reason.not_before().seconds() > last->reasons(0).not_before().seconds())
      last = &verdict;
  }
  if (last == nullptr || verdicts.size() == 1) return;
  overall
      .Add(codes::kNotReadyLongEnough,
           absl::StrCat("every target meets the requirements, and the last to have done so for "
                        "long enough will be ",
                        ShortName(last->object().kind(), last->object().name())))
      .NotBefore(FromProto(last->reasons(0).not_before()));
}

std::vector<const Source*> SourcesOf(const View& view) {
  std::vector<const Source*> sources;
  for (const View* each : ViewAccess::AllViewsOf(view)) {
    const Source* source = &ViewAccess::SourceOf(*each);
    if (!absl::c_linear_search(sources, source)) sources.push_back(source);
  }
  return sources;
}

}  // namespace rollcall
