#include "clients/cli/output/markdown.h"

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "clients/cli/output/reports.h"
#include "clients/cli/output/verdicts.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

constexpr size_t kMaxRows = 50;

std::string TableOf(const v1::WaitForReadyResponse& last) {
  if (last.verdicts().empty()) return "";
  std::vector<const v1::Verdict*> verdicts;
  for (const v1::Verdict& verdict : last.verdicts()) verdicts.push_back(&verdict);
  absl::c_stable_sort(verdicts,
                      [](const auto* a, const auto* b) { return a->state() > b->state(); });
  const size_t shown = std::min(verdicts.size(), kMaxRows);
  const bool with_source = SpansSources(last.verdicts());
  std::string table = "| Target | State | Up to date and ready | Version |\n|---|---|---|---|\n";
  for (size_t i = 0; i < shown; ++i) {
    const v1::Verdict& verdict = *verdicts[i];
    absl::StrAppend(&table, "| ", CodeSpan(Title(verdict.object(), with_source)), " | ",
                    Style().State(verdict.state()), " | ", Fraction(verdict.counts()), " | ",
                    CodeSpan(VersionChange(verdict.versions(), false)), " |\n");
  }
  if (shown < verdicts.size())
    absl::StrAppend(&table, "| and ", verdicts.size() - shown, " more | | | |\n");
  return table + "\n";
}

}  // namespace

std::string CodeSpan(absl::string_view printable) {
  if (printable.empty()) return "";
  return "`" + absl::StrReplaceAll(printable, {{"`", "\\x60"}, {"|", "\\x7c"}}) + "`";
}

std::string CodeBlock(const std::string& lines) {
  if (lines.empty()) return "";
  std::string fence = "```";
  while (absl::StrContains(lines, fence)) fence += fence;
  return absl::StrCat(fence, "text\n", lines, fence, "\n\n");
}

std::string AsMarkdown(const WaitReport& report) {
  const std::string heading = "\n### " + CodeSpan(Printable(report.command)) + ": ";
  if (!report.last.ok())
    return heading + "no answer\n\n" + CodeBlock(Printable(report.last.status().message()) + "\n");
  const v1::WaitForReadyResponse& last = *report.last;
  const Style plain;
  if (report.is_preflight)
    return absl::StrCat(heading, PreflightState(last.state()), "\n\n",
                        CodeBlock(FormatPreflight(last, plain)));
  return absl::StrCat(heading, last.state() == v1::READY ? "" : "not ready, ",
                      plain.State(last.state()), " after ", FormatRoundedDuration(report.took),
                      "\n\n", TableOf(last),
                      CodeBlock(Explanation(last, FromProto(last.time()), plain)));
}

}  // namespace rollcall::cli
