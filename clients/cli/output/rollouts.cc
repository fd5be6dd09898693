#include "clients/cli/output/rollouts.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "clients/cli/output/table.h"
#include "clients/cli/output/verdicts.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/rollouts/causes.h"
#include "services/fleet/records.h"

namespace rollcall::cli {
namespace {

constexpr int kBarWidth = 40;
constexpr size_t kMaxLossesListed = 5;
// The timeline character for each Machine::Stage.
constexpr absl::string_view kStageMarks = " pj-!Xudx";

template <typename Span>
absl::Duration LengthOf(const Span& span) {
  return FromProto(span.end_time()) - FromProto(span.start_time());
}

// Returns "2:23" or "1:02:23", which are easy to compare in a column.
std::string FormatStageTime(const google::protobuf::Duration& length) {
  if (FromProto(length) <= absl::ZeroDuration()) return "";
  const int64_t seconds = absl::ToInt64Seconds(FromProto(length) + absl::Milliseconds(500));
  return seconds < 3600
             ? absl::StrFormat("%d:%02d", seconds / 60, seconds % 60)
             : absl::StrFormat("%d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string FromTo(const std::string& from, const std::string& to) {
  return from.empty() || from == to ? to : absl::StrCat(from, " → ", to.empty() ? "?" : to);
}

std::string SizesOf(const v1::Rollout& rollout) {
  if (rollout.from_size() + rollout.to_size() == 0) return "";
  return FromTo(absl::StrCat(rollout.from_size()), absl::StrCat(rollout.to_size()));
}

// READY spans are drawn first, so that any other stage gets a column, however short it was.
std::string Bar(const v1::Lane& lane, const v1::Timeline& timeline) {
  std::string bar(kBarWidth, ' ');
  const absl::Duration length = std::max(LengthOf(timeline), absl::Milliseconds(1));
  const auto fill = [&](const auto& span, char mark) {
    const auto column = [&](const google::protobuf::Timestamp& time) {
      return static_cast<int>(
          kBarWidth *
          absl::FDivDuration(FromProto(time) - FromProto(timeline.start_time()), length));
    };
    const int first = std::clamp(column(span.start_time()), 0, kBarWidth - 1);
    std::fill(bar.begin() + first,
              bar.begin() + std::clamp(column(span.end_time()), first + 1, kBarWidth), mark);
  };
  for (const bool ready_pass : {true, false}) {
    for (const v1::Lane::Span& span : lane.spans()) {
      if ((span.stage() == v1::Machine::READY) == ready_pass)
        fill(span, span.stage() < std::ssize(kStageMarks) && span.stage() > 0
                       ? kStageMarks[span.stage()]
                       : '?');
    }
  }
  for (const v1::Period& gap : timeline.gaps()) fill(gap, '?');
  return absl::StrCat("|", bar, "|");
}

}  // namespace

std::string EnumToWords(const std::string& name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", " "}});
}

std::string VersionsOf(const v1::Rollout& rollout) {
  return Printable(FromTo(rollout.from_version(), rollout.to_version()));
}

std::string TimeTaken(const v1::Rollout& rollout) {
  return absl::StrCat(rollout.start_unobserved() ? "~" : "",
                      FormatRoundedDuration(rollout.has_end_time() ? LengthOf(rollout)
                                                                   : LengthOf(rollout.timeline())));
}

std::string OutcomeOf(const v1::Rollout& rollout, const Style& style) {
  if (rollout.has_end_time()) return EnumToWords(v1::Rollout::Outcome_Name(rollout.outcome()));
  return JoinPresent(
      {rollout.has_verdict() ? style.State(rollout.verdict().state()) : "running",
       TimeLeft(rollout.verdict().estimated_finish(), FromProto(rollout.timeline().end_time()))},
      ", ");
}

std::string FateOf(const v1::Lane& lane) {
  if (lane.added()) return lane.removed() ? "discarded" : "added";
  if (lane.removed()) return "removed";
  const bool updated =
      lane.machine().up_to_date() &&
      absl::c_any_of(lane.spans(), [](const auto& span) { return !span.up_to_date(); });
  return updated ? "updated" : (lane.machine().up_to_date() ? "kept" : "outdated");
}

std::string LaneTable(const v1::Timeline& timeline, const Style& style) {
  Table table({"MACHINE", "FATE", "PROVISION", "JOIN", "UPDATE", "UNHEALTHY", "FAILED", "DRAIN",
               "DELETE", "TIMELINE"});
  std::string bars;
  for (const v1::Lane& lane : timeline.machines()) {
    const std::string bar = Bar(lane, timeline);
    bars += bar;
    table.Add({Printable(lane.machine().name()), FateOf(lane), FormatStageTime(lane.provisioning()),
               FormatStageTime(lane.joining()), FormatStageTime(lane.updating()),
               FormatStageTime(lane.unhealthy()), FormatStageTime(lane.failed()),
               FormatStageTime(lane.draining()), FormatStageTime(lane.deleting()),
               lane.has_lost() ? style.Red(bar) : bar});
  }
  std::vector<std::string> legend;
  for (int stage = 1; stage < std::ssize(kStageMarks); ++stage) {
    if (bars.find(kStageMarks[stage]) != std::string::npos)
      legend.push_back(absl::StrCat(kStageMarks.substr(stage, 1), " ",
                                    EnumToWords(v1::Machine::Stage_Name(stage))));
  }
  if (!timeline.gaps().empty()) legend.emplace_back("? not observed");
  const int hidden = timeline.machine_count() - timeline.machines_size();
  return absl::StrCat(
      "\n", table.Render("  "),
      hidden > 0 ? absl::StrCat("  and ", hidden, " more; -o json lists up to 1,000\n") : "", "  ",
      style.Dim(absl::StrJoin(legend, "   ")), "\n");
}

std::vector<std::string> DescribeLosses(const v1::Rollout& rollout) {
  std::vector<std::string> lines;
  for (const v1::Loss& loss :
       rollout.causes_recorded() ? rollout.losses() : LossesIn(rollout.timeline()))
    lines.push_back(DescribeLoss(loss));
  return lines;
}

std::vector<v1::Timeline::StateSpan> StuckSpans(const v1::Timeline& timeline) {
  // Merge adjacent spans of one state, since a stall's cause can change while it lasts.
  std::vector<v1::Timeline::StateSpan> spans;
  for (const v1::Timeline::StateSpan& span : timeline.states()) {
    if (span.state() != v1::STALLED && span.state() != v1::HELD) continue;
    if (spans.empty() || spans.back().state() != span.state() ||
        spans.back().end_time().seconds() != span.start_time().seconds())
      spans.push_back(span);
    *spans.back().mutable_end_time() = span.end_time();
  }
  return spans;
}

std::string RolloutTable(const v1::ListRolloutsResponse& response, const Style& style) {
  const bool with_source =
      absl::c_any_of(response.rollouts(), [&response](const v1::Rollout& rollout) {
        return rollout.object().source() != response.rollouts(0).object().source();
      });
  Table table({"STARTED", "ID", "SOURCE", "NAMESPACE", "CLUSTER", "POOL", "KIND", "VERSION", "SIZE",
               "TOOK", "OUTCOME", "NOTE"});
  for (const v1::Rollout& rollout : response.rollouts()) {
    const v1::ObjectRef& object = rollout.object();
    const std::vector<std::string> losses = DescribeLosses(rollout);
    table.Add({style.DateAndTime(FromProto(rollout.start_time())), Printable(rollout.id()),
               with_source ? Printable(object.source()) : "", Printable(object.namespace_()),
               Printable(object.cluster()), Printable(ShortName(object.kind(), object.name())),
               EnumToWords(v1::Rollout::Kind_Name(rollout.kind())), VersionsOf(rollout),
               SizesOf(rollout), TimeTaken(rollout), OutcomeOf(rollout, style),
               JoinPresent({losses.empty() ? "" : losses[0],
                            rollout.timeline().gaps().empty() ? "" : "not observed throughout"},
                           "; ")});
  }
  return table.Render();
}

std::string RolloutReport(const v1::Rollout& rollout, const Style& style) {
  const v1::Timeline& timeline = rollout.timeline();
  const auto format_range = [&style](const auto& span) {
    const absl::Time start = FromProto(span.start_time());
    const absl::Time end = FromProto(span.end_time());
    const bool one_day = absl::ToCivilDay(start, style.zone) == absl::ToCivilDay(end, style.zone);
    return absl::StrCat(style.DateAndTime(start), " to ",
                        one_day ? style.TimeOfDay(end) : style.DateAndTime(end));
  };
  const std::string sizes = SizesOf(rollout);
  std::string text = absl::StrCat(
      Title(rollout.object(), /*with_source=*/false), ": ",
      EnumToWords(v1::Rollout::Kind_Name(rollout.kind())), ", ",
      rollout.has_end_time()
          ? absl::StrCat(OutcomeOf(rollout, style), " after ", TimeTaken(rollout))
          : absl::StrCat("running for ", TimeTaken(rollout), ", ", OutcomeOf(rollout, style)),
      "\n  ",
      JoinPresent(
          {format_range(timeline), VersionsOf(rollout), sizes.empty() ? "" : "size " + sizes,
           rollout.id().empty() ? "" : "ID " + Printable(rollout.id())},
          ", "),
      "\n");
  if (rollout.start_unobserved()) text += "  its start was not observed\n";
  const std::vector<std::string> losses = DescribeLosses(rollout);
  for (size_t i = 0; i < losses.size() && i < kMaxLossesListed; ++i)
    absl::StrAppend(&text, "  ", style.Red(losses[i]), "\n");
  if (losses.size() > kMaxLossesListed)
    absl::StrAppend(&text, "  and time lost to ", losses.size() - kMaxLossesListed, " more\n");

  for (const v1::Timeline::StateSpan& span : StuckSpans(timeline)) {
    absl::StrAppend(&text, "  ", style.State(span.state()), " for ",
                    FormatRoundedDuration(LengthOf(span)), ", ", format_range(span), ": ",
                    Printable(span.cause()), "\n");
  }
  for (const v1::Period& gap : timeline.gaps()) {
    absl::StrAppend(&text, "  not observed for ", FormatRoundedDuration(LengthOf(gap)), ", ",
                    JoinPresent({format_range(gap), Printable(gap.label())}, ": "), "\n");
  }
  if (timeline.pruned()) text += "  its machines' history has been pruned\n";
  return timeline.machines().empty() ? text : text + LaneTable(timeline, style);
}

}  // namespace rollcall::cli
