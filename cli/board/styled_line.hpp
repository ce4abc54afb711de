#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perdure {

struct Screen {
  std::size_t columns = 80;
  std::size_t rows = 24;
  bool colour = false;
  bool unicode = false;
};

enum class Tint : std::uint8_t { plain, strong, faint, good, busy, caution, bad };

/// Printable text.
struct Tinted {
  std::string text;
  Tint tint = Tint::plain;
};

using StyledLine = std::vector<Tinted>;

/// Cut to the screen's width. The only escape sequences in it are those of the tints.
std::string render_line(const StyledLine& line, const Screen& screen);

/// A bar of that many cells, filled from the left by each part's share of 1.
StyledLine bar_of(const std::vector<std::pair<double, Tint>>& parts, std::size_t cells, const Screen& screen);

/// Indents rows of cells, and pads them into columns.
std::vector<StyledLine> align_cells(std::vector<StyledLine> rows);

}  // namespace perdure
