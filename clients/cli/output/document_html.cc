// Document::AsHtml(). The charts are plain boxes, so they scale to any width and print.

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "clients/cli/output/document.h"
#include "clients/cli/output/rollouts.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

using Section = Document::Section;

constexpr absl::string_view kHead = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --rule: #8884; print-color-adjust: exact; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; overflow-wrap: anywhere; }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem; }
p { margin: .2rem 0; overflow-wrap: anywhere; }
section { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; margin-top: .5rem; }
th, td { text-align: left; vertical-align: top; padding: .3rem .8rem .3rem 0; border-bottom: 1px solid var(--rule); }
th, .plain { white-space: nowrap; }
.literal { font: 13px/1.7 ui-monospace, monospace; }
.bar { min-width: 11rem; }
.bar div { height: .35rem; min-width: 1px; background: #3b82c4; }
.lane { position: relative; width: 55%; min-width: 16rem; }
.lane div { position: absolute; top: 25%; height: 50%; min-width: 2px; }
.columns { display: flex; gap: 2px; height: 9rem; margin-top: .8rem; border-bottom: 1px solid var(--rule); }
.columns > div { flex: 1; display: flex; flex-direction: column-reverse; }
.axis { display: flex; justify-content: space-between; font-size: 13px; }
.key { white-space: nowrap; margin-right: 1rem; font-size: 13px; }
.key i { display: inline-block; width: .7rem; height: .7rem; margin-right: .3rem; }
.ready { background: #8885; }
.finished { background: #2f9e68; }
.provisioning, .running { background: #7fb5e6; }
.joining { background: #3b82c4; }
.updating, .superseded { background: #8e6fd1; }
.draining { background: #e0a030; }
.deleting, .deleted { background: #96661a; }
.unhealthy { background: #ec8a7a; }
.failed { background: #d0342c; }
.unobserved { background: repeating-linear-gradient(45deg, #888 0 2px, #0000 2px 6px); }
</style>
)html";

std::string Escape(absl::string_view text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string Percent(double fraction) {
  return absl::StrFormat("%.2f%%", 100 * std::clamp(fraction, 0.0, 1.0));
}

std::string Legend(const std::set<std::string>& classes) {
  std::string html = "<p>";
  for (const std::string& name : classes)
    absl::StrAppend(&html, "<span class=key><i class=\"", name, "\"></i>", name, "</span> ");
  return html + "</p>\n";
}

std::string Axis(const std::string& first, const std::string& last) {
  return absl::StrCat("<div class=axis><span>", first, "</span><span>", last, "</span></div>");
}

std::string TableOf(const Section& section) {
  if (section.rows.empty()) return "";
  double longest = 0;
  for (const Document::Row& row : section.rows) longest = std::max(longest, row.bar);
  std::string html = "<table><tr>";
  for (const std::string& column : section.columns) absl::StrAppend(&html, "<th>", Escape(column));
  for (const Document::Row& row : section.rows) {
    html += "\n<tr>";
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const std::string& column = section.columns[i];
      const bool has_bar = column == section.bar_column && longest > 0;
      const char* style = section.literal_columns.contains(column) ? "literal" : "plain";
      absl::StrAppend(&html, "<td class=", has_bar ? "bar" : style, ">", Escape(row.cells[i]));
      if (has_bar)
        absl::StrAppend(&html, "<div style=\"width:", Percent(row.bar / longest), "\"></div>");
    }
  }
  return html + "</table>\n";
}

std::string TimelineOf(const v1::Timeline& timeline) {
  const absl::Time start = FromProto(timeline.start_time());
  const absl::Duration length =
      std::max(FromProto(timeline.end_time()) - start, absl::Milliseconds(1));
  std::set<std::string> classes;
  const auto box = [&](const auto& span, const std::string& name) {
    const absl::Duration duration = FromProto(span.end_time()) - FromProto(span.start_time());
    classes.insert(name);
    return absl::StrCat("<div class=\"", name, "\" title=\"", name, " for ",
                        FormatRoundedDuration(duration), "\" style=\"left:",
                        Percent(absl::FDivDuration(FromProto(span.start_time()) - start, length)),
                        ";width:", Percent(absl::FDivDuration(duration, length)), "\"></div>");
  };
  std::string html = absl::StrCat(
      "<table><tr><th>Machine<th>Fate<th>Lost<th>",
      Axis(FormatReportTime(timeline.start_time()), FormatReportTime(timeline.end_time())));
  for (const v1::Lane& lane : timeline.machines()) {
    absl::StrAppend(&html, "\n<tr><td class=literal>", Escape(Printable(lane.machine().name())),
                    "<td>", FateOf(lane), "<td class=plain>",
                    lane.has_lost() ? FormatDuration(lane.lost()) : "", "<td class=lane>");
    for (const v1::Lane::Span& span : lane.spans())
      html += box(span, EnumToWords(v1::Machine::Stage_Name(span.stage())));
    for (const v1::Period& gap : timeline.gaps()) html += box(gap, "unobserved");
  }
  return absl::StrCat(html, "</table>\n", Legend(classes));
}

std::vector<std::pair<std::string, int>> CountsOf(const v1::Summary::Outcomes& outcomes) {
  return {{"finished", outcomes.finished()},
          {"superseded", outcomes.superseded()},
          {"deleted", outcomes.pool_deleted()},
          {"running", outcomes.running()}};
}

std::string ColumnsOf(const std::vector<v1::Summary::Interval>& intervals) {
  int tallest = 1;
  for (const v1::Summary::Interval& interval : intervals) {
    int total = 0;
    for (const auto& [name, count] : CountsOf(interval.outcomes())) total += count;
    tallest = std::max(tallest, total);
  }
  std::set<std::string> classes;
  std::string html =
      absl::StrCat("<div class=columns role=img aria-label=\"Rollouts over time, up to ", tallest,
                   " in a column\">");
  for (const v1::Summary::Interval& interval : intervals) {
    html += "\n<div>";
    for (const auto& [name, count] : CountsOf(interval.outcomes())) {
      if (count == 0) continue;
      classes.insert(name);
      absl::StrAppend(&html, "<div class=\"", name, "\" title=\"",
                      FormatReportTime(interval.start_time()), ": ", count, " ", name,
                      "\" style=\"height:", Percent(static_cast<double>(count) / tallest),
                      "\"></div>");
    }
    html += "</div>";
  }
  return absl::StrCat(html, "</div>\n",
                      Axis(FormatReportTime(intervals.front().start_time()),
                           FormatReportTime(intervals.back().start_time())),
                      Legend(classes), "<p class=key>The tallest column has ",
                      Pluralize(tallest, "rollout"), ".</p>\n");
}

}  // namespace

std::string Document::AsHtml() const {
  const std::string heading = Escape(absl::StrCat(title, subject.empty() ? "" : " ", subject));
  std::string html = absl::StrCat(kHead, "<title>", heading, "</title>\n<h1>", heading, "</h1>\n");
  for (const Section& section : sections) {
    if (section.empty()) continue;
    html += "<section>";
    if (!section.heading.empty())
      absl::StrAppend(&html, "<h2>", Escape(section.heading), "</h2>\n");
    for (const std::string& line : section.lines)
      absl::StrAppend(&html, "<p>", Escape(line), "</p>\n");
    html += TableOf(section);
    if (section.timeline) html += TimelineOf(*section.timeline);
    if (!section.intervals.empty()) html += ColumnsOf(section.intervals);
    html += "</section>\n";
  }
  return html + "</html>\n";
}

}  // namespace rollcall::cli
