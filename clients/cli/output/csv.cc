#include "clients/cli/output/csv.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "clients/cli/output/rollouts.h"
#include "clients/cli/output/waits.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

// Where a comma is the decimal mark, a spreadsheet splits at semicolons, even within quotes that do
// not start a cell. So what follows one is treated like the start of a cell.
std::string WithoutFormulas(absl::string_view text) {
  std::string safe;
  bool at_start = true;
  for (size_t i = 0; i < text.size(); ++i) {
    const absl::string_view rest = text.substr(i);
    // The full-width signs count too, in East Asian locales.
    const bool is_sign = absl::StrContains("=+-@", text[i]) || absl::StartsWith(rest, "＝") ||
                         absl::StartsWith(rest, "＋") || absl::StartsWith(rest, "－") ||
                         absl::StartsWith(rest, "＠");
    if (at_start && is_sign) safe += '\'';
    safe += text[i];
    at_start = text[i] == ';' || (at_start && (text[i] == ' ' || text[i] == '"'));
  }
  return safe;
}

void AppendCell(std::string* out, const std::string& text) {
  const std::string cell = WithoutFormulas(Printable(text));
  if (cell.find_first_of(",;\"") == std::string::npos) return absl::StrAppend(out, cell);
  absl::StrAppend(out, "\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
}

std::string Row(const std::vector<std::string>& cells) {
  return absl::StrJoin(cells, ",", AppendCell) + "\r\n";
}

std::string Seconds(absl::Duration duration) {
  return absl::StrCat(absl::ToInt64Seconds(std::max(duration, absl::ZeroDuration())));
}

}  // namespace

std::string RolloutsAsCsv(const v1::ListRolloutsResponse& response) {
  std::string text = Row({"id",       "started",        "ended",        "source",     "namespace",
                          "location", "cluster",        "pool_kind",    "pool",       "kind",
                          "outcome",  "from_version",   "to_version",   "from_size",  "to_size",
                          "seconds",  "start_observed", "lost_seconds", "cause_code", "cause"});
  for (const v1::Rollout& rollout : response.rollouts()) {
    const v1::ObjectRef& object = rollout.object();
    const absl::Time start = FromProto(rollout.start_time());
    const absl::Time end = FromProto(rollout.has_end_time() ? rollout.end_time() : response.time());
    absl::Duration lost;
    for (const v1::Loss& loss : rollout.losses()) lost += FromProto(loss.duration());
    const std::vector<std::string> losses = DescribeLosses(rollout);
    text += Row({rollout.id(),
                 FormatUtc(start),
                 rollout.has_end_time() ? FormatUtc(end) : "",
                 object.source(),
                 object.namespace_(),
                 object.location(),
                 object.cluster(),
                 object.kind(),
                 object.name(),
                 v1::Rollout::Kind_Name(rollout.kind()),
                 rollout.has_end_time() ? v1::Rollout::Outcome_Name(rollout.outcome()) : "RUNNING",
                 rollout.from_version(),
                 rollout.to_version(),
                 absl::StrCat(rollout.from_size()),
                 absl::StrCat(rollout.to_size()),
                 Seconds(end - start),
                 rollout.start_unobserved() ? "false" : "true",
                 rollout.causes_recorded() ? Seconds(lost) : "",
                 rollout.losses().empty() ? "" : rollout.losses(0).cause().code(),
                 losses.empty() ? "" : losses[0]});
  }
  return text;
}

std::string WaitsAsCsv(const v1::ListWaitsResponse& response) {
  std::string text = Row({"id", "started", "ended", "seconds", "outcome", "state", "caller",
                          "label", "peer", "arguments", "targets", "cause_code", "cause"});
  for (const v1::FinishedWait& wait : response.waits()) {
    const absl::Time start = FromProto(wait.start_time());
    const absl::Time end = FromProto(wait.end_time());
    const v1::Reason& blocker = LeadingBlockerOf(wait);
    text += Row({absl::StrCat(wait.id()), FormatUtc(start), FormatUtc(end), Seconds(end - start),
                 wait.interruption().empty() ? OutcomeOf(wait) : "interrupted",
                 v1::State_Name(wait.response().state()), wait.caller(), wait.request().label(),
                 wait.peer(), FormatArguments(wait.request()), absl::StrCat(wait.verdict_count()),
                 blocker.code(), absl::StrReplaceAll(blocker.message(), {{"\n", ": "}})});
  }
  return text;
}

}  // namespace rollcall::cli
