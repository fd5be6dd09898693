#include "clients/cli/output/document.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "clients/cli/output/markdown.h"
#include "clients/cli/output/rollouts.h"
#include "clients/cli/output/table.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

using Section = Document::Section;

std::string TextTable(const Section& section) {
  std::vector<std::string> headings;
  headings.reserve(section.columns.size());
  for (const std::string& column : section.columns)
    headings.push_back(absl::AsciiStrToUpper(column));
  Table table(std::move(headings));
  for (const Document::Row& row : section.rows) table.Add(row.cells);
  return table.empty() ? "" : table.Render("  ");
}

std::string MarkdownTable(const Section& section) {
  if (section.rows.empty()) return "";
  std::string table = absl::StrCat("| ", absl::StrJoin(section.columns, " | "), " |\n|");
  for (size_t i = 0; i < section.columns.size(); ++i) table += "---|";
  for (const Document::Row& row : section.rows) {
    table += "\n|";
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const bool is_literal = section.literal_columns.contains(section.columns[i]);
      absl::StrAppend(&table, " ", is_literal ? CodeSpan(row.cells[i]) : row.cells[i], " |");
    }
  }
  return table + "\n\n";
}

std::string Indented(const std::vector<std::string>& lines, const char* indent) {
  std::string text;
  for (const std::string& line : lines) absl::StrAppend(&text, indent, line, "\n");
  return text;
}

std::string TimelineText(const Section& section) {
  return section.timeline ? LaneTable(*section.timeline, Style()).substr(1) : "";
}

}  // namespace

std::string Document::AsText() const {
  std::string text = absl::StrCat(title, subject.empty() ? "" : " ", subject, "\n");
  for (const Section& section : sections) {
    const std::string body =
        Indented(section.lines, "  ") + TextTable(section) + TimelineText(section);
    if (!body.empty() && !section.heading.empty())
      absl::StrAppend(&text, "\n", section.heading, "\n");
    text += body;
  }
  return text;
}

std::string Document::AsMarkdown() const {
  std::string text =
      absl::StrCat("# ", title, subject.empty() ? "" : " ", CodeSpan(subject), "\n\n");
  for (const Section& section : sections) {
    const std::string body = CodeBlock(Indented(section.lines, "")) + MarkdownTable(section) +
                             CodeBlock(TimelineText(section));
    if (!body.empty() && !section.heading.empty())
      absl::StrAppend(&text, "## ", section.heading, "\n\n");
    text += body;
  }
  text.pop_back();
  return text;
}

std::string FormatReportTime(const google::protobuf::Timestamp& time) {
  return Style().DateAndTime(FromProto(time));
}

std::string FormatDuration(const google::protobuf::Duration& duration) {
  return FormatRoundedDuration(FromProto(duration));
}

std::string DescribeCause(const v1::CauseTotal& total) {
  if (total.has_cause()) return Printable(total.cause().description());
  return EnumToWords(v1::Machine::Stage_Name(total.stage())) + ", with no cause recorded";
}

}  // namespace rollcall::cli
