#include "cli/watch/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace perdure {
namespace {

constexpr std::chrono::milliseconds board_interval{500};

/// After a suspension, what is above the cursor is the shell's.
std::atomic<bool> was_continued = false;

void watch_for_suspension() {
  struct sigaction action{};
  action.sa_handler = [](int) { was_continued = true; };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGCONT, &action, nullptr);
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool speaks_unicode() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const auto locale = variable(name);
    if (!locale.empty())
      return locale.find("UTF-8") != std::string::npos || locale.find("utf8") != std::string::npos;
  }
  return false;
}

bool is_in_the_background() {
  const auto foreground = ::tcgetpgrp(STDOUT_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace

bool shows_a_board(const DisplayOptions& options) {
  if (options.kind != DisplayKind::automatic) return options.kind == DisplayKind::live;
  const auto terminal = variable("TERM");
  return ::isatty(STDOUT_FILENO) != 0 && !terminal.empty() && terminal != "dumb" && !is_in_the_background();
}

std::chrono::milliseconds display_interval(const DisplayOptions& options, bool board) {
  if (board) return board_interval;
  return std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::duration<double>(options.interval_seconds));
}

Screen measure_screen() {
  Screen screen{.colour = variable("NO_COLOR").empty(), .unicode = speaks_unicode()};
  winsize window{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 && window.ws_row > 0) {
    screen.columns = window.ws_col;
    screen.rows = window.ws_row;
  }
  return screen;
}

std::string BoardPainter::repaint(std::string_view lines, const std::vector<std::string>& board) {
  if (was_continued.exchange(false)) height_ = 0;
  if (is_in_the_background()) {
    height_ = 0;
    return std::string(lines);
  }
  if (height_ == 0 && board.empty()) return std::string(lines);
  if (height_ == 0) watch_for_suspension();
  auto out = height_ > 0 ? fmt::format("\r\x1b[{}A", height_) : "\r";
  // Otherwise each row is written over, which does not flicker.
  if (!lines.empty()) out.append("\x1b[J").append(lines);
  for (const auto& row : board) out.append(row).append("\x1b[K\n");
  height_ = board.size();
  return out + "\x1b[J";
}

}  // namespace perdure
