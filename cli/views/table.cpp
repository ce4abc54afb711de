#include "cli/views/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "messages/json.hpp"

namespace perdure {
namespace {

constexpr std::size_t widest_cell = 100;
constexpr std::size_t column_gap = 2;

}  // namespace

void Table::add(const Row& row) {
  std::vector<std::string> cells;
  cells.reserve(row.size());
  for (const auto& value : row) {
    cells.push_back(style_ == Style::csv ? csv_field(text_of(value))
                                         : shorten(value_text(value), widest_cell));
  }
  if (style_ == Style::csv) {
    out_ << fmt::format("{}\n", fmt::join(cells, ","));
    return;
  }
  widths_.resize(std::max(widths_.size(), cells.size()));
  for (std::size_t column = 0; column < cells.size(); ++column) {
    widths_[column] = std::max(widths_[column], width_of(cells[column]));
  }
  rows_.push_back(std::move(cells));
}

void Table::finish() {
  for (const auto& cells : rows_) {
    std::string line;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      line.append(cells[column]).append(widths_[column] - width_of(cells[column]) + column_gap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    out_ << line << '\n';
  }
  rows_.clear();
}

}  // namespace perdure
