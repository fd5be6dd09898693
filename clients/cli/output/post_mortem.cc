#include "clients/cli/output/post_mortem.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "clients/cli/output/rollouts.h"
#include "clients/cli/output/verdicts.h"
#include "clients/cli/output/waits.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

using Section = Document::Section;

template <typename Span>
std::string LengthOf(const Span& span) {
  return FormatRoundedDuration(FromProto(span.end_time()) - FromProto(span.start_time()));
}

void AddOverview(const v1::Rollout& rollout, Section& section) {
  const v1::Timeline& timeline = rollout.timeline();
  const v1::ObjectRef& object = rollout.object();
  section.lines = {
      absl::StrCat(EnumToWords(v1::Rollout::Kind_Name(rollout.kind())), " ",
                   Printable(rollout.id()), ", ", OutcomeOf(rollout, Style()), " after ",
                   TimeTaken(rollout)),
      absl::StrCat(FormatReportTime(timeline.start_time()), " to ",
                   FormatReportTime(timeline.end_time()), " UTC"),
      Printable(JoinPresent({object.cluster().empty() ? "" : "cluster " + object.cluster(),
                             object.location(), "source " + object.source()},
                            ", "))};
}

void AddChanges(const v1::PostMortem& report, Section& section) {
  section.columns = {"Field", "Before", "After"};
  section.literal_columns = {"Field", "Before", "After"};
  for (const v1::PostMortem::Change& change : report.changes())
    section.rows.push_back(
        {{Printable(change.field()), Printable(change.before()), Printable(change.after())}});
  int added = 0;
  int removed = 0;
  int updated = 0;
  for (const v1::Lane& lane : report.rollout().timeline().machines()) {
    added += lane.added() ? 1 : 0;
    removed += lane.removed() ? 1 : 0;
    updated += FateOf(lane) == "updated" ? 1 : 0;
  }
  const v1::Timeline& timeline = report.rollout().timeline();
  if (!timeline.machines().empty() && timeline.machines_size() == timeline.machine_count()) {
    section.lines = {absl::StrCat(Pluralize(added, "machine"), " added, ", removed, " removed and ",
                                  updated, " updated in place")};
  }
}

void AddLosses(const v1::PostMortem& report, Section& section) {
  section.lines = DescribeLosses(report.rollout());
  if (report.causes().empty()) section.lines = {"none that was observed"};
  section.columns = {"Lost", "Machines", "Code", "Cause"};
  section.literal_columns = {"Code", "Cause"};
  section.bar_column = "Lost";
  // With one loss, the table would only repeat it.
  if (section.lines.size() < 2) return;
  for (const v1::CauseTotal& total : report.causes()) {
    section.rows.push_back(
        {{FormatDuration(total.lost()), total.machines() > 0 ? absl::StrCat(total.machines()) : "",
          Printable(total.cause().code()), DescribeCause(total)},
         absl::ToDoubleSeconds(FromProto(total.lost()))});
  }
}

void AddTimeline(const v1::Timeline& timeline, Section& section) {
  for (const v1::Timeline::StateSpan& span : StuckSpans(timeline)) {
    section.lines.push_back(absl::StrCat(FormatReportTime(span.start_time()), "  ",
                                         v1::State_Name(span.state()), " for ", LengthOf(span),
                                         ": ", Printable(span.cause())));
  }
  if (!timeline.machines().empty()) section.timeline = timeline;
}

void AddGaps(const v1::Timeline& timeline, Section& section) {
  for (const v1::Period& gap : timeline.gaps()) {
    section.lines.push_back(JoinPresent(
        {absl::StrCat(FormatReportTime(gap.start_time()), "  not observed for ", LengthOf(gap)),
         Printable(gap.label())},
        ": "));
  }
  if (section.lines.empty() && !timeline.pruned()) section.lines = {"none"};
}

void AddGates(const v1::PostMortem& report, Section& section) {
  if (report.waits().empty() && !report.rollout().timeline().pruned()) section.lines = {"none"};
  section.columns = {"Ended", "Waited", "Caller", "Asked", "Told"};
  section.literal_columns = {"Caller", "Asked", "Told"};
  for (const v1::FinishedWait& wait : report.waits()) {
    std::string cause =
        Printable(absl::StrReplaceAll(LeadingBlockerOf(wait).message(), {{"\n", ": "}}));
    if (cause.empty() && wait.response().state() != v1::READY && wait.verdict_count() > 1)
      cause = "because of another target";
    section.rows.push_back(
        {{FormatReportTime(wait.end_time()), LengthOf(wait), CallerOf(wait),
          FormatArguments(wait.request()),
          JoinPresent(
              {absl::StrCat(OutcomeOf(wait), ", ", v1::State_Name(wait.response().state())), cause},
              ": ")}});
  }
}

void AddOtherRollouts(const v1::PostMortem& report, Section& section) {
  section.columns = {"ID", "Started", "Pool", "Kind", "Version"};
  section.literal_columns = {"ID", "Pool", "Version"};
  for (const v1::Rollout& other : report.other_rollouts()) {
    section.rows.push_back(
        {{Printable(other.id()), FormatReportTime(other.start_time()), Title(other.object(), false),
          EnumToWords(v1::Rollout::Kind_Name(other.kind())), VersionsOf(other)}});
  }
}

}  // namespace

Document PostMortemDocument(const v1::PostMortem& report) {
  const v1::Rollout& rollout = report.rollout();
  Document document{.title = "Post-mortem of",
                    .subject = Title(rollout.object(), /*with_source=*/false)};
  AddOverview(rollout, document.AddSection(""));
  AddChanges(report, document.AddSection("What changed"));
  AddLosses(report, document.AddSection("Time lost"));
  AddTimeline(rollout.timeline(), document.AddSection("Timeline"));
  AddGaps(rollout.timeline(), document.AddSection("Gaps in observation"));
  AddGates(report, document.AddSection("Gates"));
  AddOtherRollouts(report, document.AddSection("Other rollouts"));
  return document;
}

}  // namespace rollcall::cli
