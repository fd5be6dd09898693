#pragma once

#include <string>
#include <vector>

namespace rollcall::cli {

// A text table with aligned columns. Cells must already be printable. Empty columns are omitted.
class Table {
 public:
  explicit Table(std::vector<std::string> headings) : rows_{std::move(headings)} {}

  void Add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  bool empty() const { return rows_.size() == 1; }
  std::string Render(const std::string& indent = "") const;
  // Renders no line wider than `width`, unless that is 0. The columns with the `optional` headings
  // are dropped, in that order, until the last column has room. If it still has none, its cells go
  // on lines of their own.
  std::string RenderWithin(size_t width, const std::vector<std::string>& optional) const;

 private:
  std::vector<size_t> Widths() const;
  static std::string RenderRow(const std::vector<std::string>& row,
                               const std::vector<size_t>& widths);

  std::vector<std::vector<std::string>> rows_;
};

}  // namespace rollcall::cli
