#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <ostream>
#include <perdure/session_end.hpp>
#include <string>
#include <utility>
#include <vector>

#include "cli/watch/terminal.hpp"

namespace perdure {

/// Carries lines from the actors to the main thread, so that a stalled terminal stalls no trial.
class Console {
 public:
  explicit Console(std::ostream& out) : out_(out) {}

  void print(const std::vector<std::string>& lines) {
    if (lines.empty()) return;
    const std::scoped_lock lock(mutex_);
    for (const auto& line : lines) text_.append(line).push_back('\n');
    changed_.notify_one();
  }

  /// Replaces the board that stays below the lines.
  void show(std::vector<std::string> board) {
    const std::scoped_lock lock(mutex_);
    if (end_) return;
    board_ = std::move(board);
    board_is_new_ = true;
    changed_.notify_one();
  }

  /// Returns once every line so far has been written.
  void flush() {
    const std::scoped_lock writing(writing_);
    std::unique_lock lock(mutex_);
    const auto text = std::exchange(text_, {});
    const auto board = board_;
    board_is_new_ = false;
    lock.unlock();
    out_ << painter_.repaint(text, board) << std::flush;
  }

  void finish(const SessionEnd& end) {
    const std::scoped_lock lock(mutex_);
    end_ = end;
    board_.clear();
    changed_.notify_one();
  }

  SessionEnd print_until_finished() {
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return end_ || !text_.empty() || board_is_new_; });
      const auto end = end_;
      lock.unlock();
      flush();
      if (end) return *end;
    }
  }

 private:
  std::ostream& out_;
  std::mutex writing_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string text_;
  std::vector<std::string> board_;
  bool board_is_new_ = false;
  BoardPainter painter_;  // Under `writing_`.
  std::optional<SessionEnd> end_;
};

}  // namespace perdure
