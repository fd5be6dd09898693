#pragma once

#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rollcall/v1/report.pb.h"

namespace rollcall::cli {

// A report's contents, apart from its format. All text must be printable, and each format escapes
// it.
struct Document {
  struct Row {
    std::vector<std::string> cells;
    double bar = 0;  // The value of its bar in a chart. The longest bar has the full width.
  };

  // Its parts are shown in this order. Any may be empty.
  struct Section {
    std::string heading;
    std::vector<std::string> lines;

    std::vector<std::string> columns;
    std::set<std::string> literal_columns;  // Those with text from clusters or callers.
    std::string bar_column;                 // The one that the bars show, if there are any.
    std::vector<Row> rows;

    std::optional<v1::Timeline> timeline;
    std::vector<v1::Summary::Interval> intervals;  // Only HTML has this chart.

    bool empty() const { return lines.empty() && rows.empty() && !timeline && intervals.empty(); }
  };

  Section& AddSection(std::string heading) {
    return sections.emplace_back(Section{std::move(heading)});
  }

  std::string AsText() const;
  std::string AsMarkdown() const;  // GitHub Flavored.
  std::string AsHtml() const;      // One file, with no script and nothing to load.

  std::string title;    // Rollcall's own words.
  std::string subject;  // May be empty.
  std::list<Section> sections;
};

// "2026-03-01 16:00:00". A report is passed around, so its times are UTC.
std::string FormatReportTime(const google::protobuf::Timestamp& time);
std::string FormatDuration(const google::protobuf::Duration& duration);

// The cause's description, or else that none was reported.
std::string DescribeCause(const v1::CauseTotal& total);

}  // namespace rollcall::cli
