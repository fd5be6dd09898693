#include "clients/cli/output/table.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "clients/cli/output/console.h"

namespace rollcall::cli {
namespace {

constexpr size_t kGap = 2;
// A last column that is cut to less than this says too little.
constexpr size_t kMinLastColumnWidth = 50;
constexpr size_t kMinColumnWidth = 11;

// The width of all the columns but the last, with their gaps.
size_t WidthBeforeLast(const std::vector<size_t>& widths) {
  size_t total = 0;
  for (size_t i = 0; i + 1 < widths.size(); ++i) total += widths[i] > 0 ? widths[i] + kGap : 0;
  return total;
}

}  // namespace

std::vector<size_t> Table::Widths() const {
  std::vector<size_t> widths(rows_[0].size());
  for (size_t column = 0; column < widths.size(); ++column) {
    for (size_t row = 1; row < rows_.size(); ++row) {
      widths[column] = std::max(widths[column], DisplayWidth(rows_[row].at(column)));
    }
    if (widths[column] > 0) widths[column] = std::max(widths[column], rows_[0][column].size());
  }
  return widths;
}

std::string Table::RenderRow(const std::vector<std::string>& row,
                             const std::vector<size_t>& widths) {
  std::string line;
  for (size_t column = 0; column < widths.size(); ++column) {
    if (widths[column] == 0) continue;
    const std::string cell = Truncate(row[column], widths[column]);
    absl::StrAppend(&line, cell, std::string(widths[column] - DisplayWidth(cell) + kGap, ' '));
  }
  return std::string(absl::StripTrailingAsciiWhitespace(line));
}

std::string Table::Render(const std::string& indent) const {
  const std::vector<size_t> widths = Widths();
  std::string text;
  for (const std::vector<std::string>& row : rows_)
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(indent + RenderRow(row, widths)),
                    "\n");
  return text;
}

std::string Table::RenderWithin(size_t width, const std::vector<std::string>& optional) const {
  if (width == 0) return Render();
  std::vector<size_t> widths = Widths();
  const auto drop_until_within = [&](size_t room) {
    for (const std::string& heading : optional) {
      if (WidthBeforeLast(widths) > room)
        widths[absl::c_find(rows_[0], heading) - rows_[0].begin()] = 0;
    }
  };
  const size_t needed = std::min({widths.back(), kMinLastColumnWidth, width});
  drop_until_within(width - needed);
  const bool own_line = WidthBeforeLast(widths) + needed > width;
  if (own_line) {
    widths = Widths();
    drop_until_within(width + kGap);
    // The widest column is usually that of the names.
    for (auto widest = widths.begin(); WidthBeforeLast(widths) > width + kGap; --*widest) {
      widest = std::max_element(widths.begin(), widths.end() - 1);
      if (*widest <= kMinColumnWidth) break;
    }
  }
  widths.back() = own_line ? 0 : std::min(widths.back(), width - WidthBeforeLast(widths));

  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    absl::StrAppend(&text, Truncate(RenderRow(row, widths), width), "\n");
    if (own_line && &row != rows_.data() && !row.back().empty())
      absl::StrAppend(&text, Truncate("  " + row.back(), width), "\n");
  }
  return text;
}

}  // namespace rollcall::cli
