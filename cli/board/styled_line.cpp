#include "cli/board/styled_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/views/text.hpp"

namespace perdure {
namespace {

/// The terminal's own palette suits its background, light or dark.
constexpr std::array<int, 7> tint_codes{0, 1, 2, 32, 36, 33, 31};

std::string repeated(std::string_view cell, std::size_t count) {
  std::string text;
  while (count-- > 0) text += cell;
  return text;
}

}  // namespace

std::string render_line(const StyledLine& line, const Screen& screen) {
  const std::string_view ellipsis = screen.unicode ? "…" : "...";
  std::size_t whole = 0;
  for (const auto& part : line) whole += width_of(part.text);
  // Terminals differ on where the cursor is after the last column.
  auto room = std::max<std::size_t>(screen.columns, 1) - 1;
  const auto ending = whole > room ? clip(ellipsis, room) : "";
  room -= width_of(ending);
  std::string out;
  for (const auto& [text, tint] : line) {
    const auto shown = clip(text, room);
    room -= width_of(shown);
    const bool is_tinted = screen.colour && tint != Tint::plain && !shown.empty();
    out += is_tinted ? fmt::format("\x1b[{}m{}\x1b[0m", tint_codes.at(static_cast<std::size_t>(tint)), shown)
                     : std::string(shown);
    if (shown.size() < text.size()) break;
  }
  return out.append(ending);
}

StyledLine bar_of(const std::vector<std::pair<double, Tint>>& parts, std::size_t cells,
                  const Screen& screen) {
  StyledLine bar;
  double share_so_far = 0;
  std::size_t filled = 0;
  for (const auto& [share, tint] : parts) {
    share_so_far = std::clamp(share_so_far + share, share_so_far, 1.0);
    const auto end = static_cast<std::size_t>(std::lround(share_so_far * static_cast<double>(cells)));
    bar.push_back({repeated(screen.unicode ? "█" : "#", end - filled), tint});
    filled = end;
  }
  bar.push_back({repeated(screen.unicode ? "░" : ".", cells - filled), Tint::faint});
  return bar;
}

std::vector<StyledLine> align_cells(std::vector<StyledLine> rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(row[column].text));
  }
  for (auto& row : rows) {
    while (!row.empty() && row.back().text.empty()) row.pop_back();
    for (std::size_t column = 0; column < row.size(); ++column) {
      auto& text = row[column].text;
      if (column + 1 < row.size()) text.append(widths[column] - width_of(text), ' ');
      text.insert(0, "  ");
    }
  }
  return rows;
}

}  // namespace perdure
