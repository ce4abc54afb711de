#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "cli/board/styled_line.hpp"
#include "cli/watch/commands.hpp"

// Standard output as a terminal. No mode of it is changed, so a process that is killed leaves it usable.
namespace perdure {

bool shows_a_board(const DisplayOptions& options);

/// Between boards, or between plain lines.
std::chrono::milliseconds display_interval(const DisplayOptions& options, bool board);

Screen measure_screen();

/// Keeps a board below the lines that scroll by.
class BoardPainter {
 public:
  /// What to write so as to erase the last board, print `lines` in its place, and draw `board` below them.
  std::string repaint(std::string_view lines, const std::vector<std::string>& board);

 private:
  std::size_t height_ = 0;
};

}  // namespace perdure
