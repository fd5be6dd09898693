#include "clients/cli/output/table.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "clients/cli/output/console.h"

namespace rollcall::cli {

std::string Table::Render(const std::string& indent) const {
  std::vector<size_t> widths(rows_[0].size());
  for (size_t column = 0; column < widths.size(); ++column) {
    for (size_t row = 1; row < rows_.size(); ++row) {
      widths[column] = std::max(widths[column], DisplayWidth(rows_[row].at(column)));
    }
    if (widths[column] > 0) widths[column] = std::max(widths[column], rows_[0][column].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    std::string line = indent;
    for (size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      absl::StrAppend(&line, row[column],
                      std::string(widths[column] - DisplayWidth(row[column]) + 2, ' '));
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

}  // namespace rollcall::cli
