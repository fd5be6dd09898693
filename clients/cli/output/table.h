#pragma once

#include <string>
#include <vector>

namespace rollcall::cli {

// A text table with aligned columns. Cells must already be printable. Empty columns are omitted.
class Table {
 public:
  explicit Table(std::vector<std::string> headings) : rows_{std::move(headings)} {}

  void Add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  std::string Render(const std::string& indent = "") const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace rollcall::cli
