#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cli/views/throttle.hpp"

namespace perdure {

/// Collects one session's lines of progress, each with the time since its start, and rations them.
class ProgressLines {
 public:
  /// Each has a ration of its own, so that a flood of one hides nothing of another.
  enum class Topic : std::uint8_t { routine, new_best, cloning, node, trouble };

  ProgressLines(Time start, bool above_a_board) : start_(start), now_(start), above_a_board_(above_a_board) {}

  void advance_to(Time time) { now_ = std::max(now_, time); }
  [[nodiscard]] Time now() const { return now_; }

  /// Whether there is room for a line, which it then counts. There is none for what a board shows.
  bool admits(Topic topic);
  void say(const std::string& line);
  void warn(const std::vector<std::string>& warnings);

  std::vector<std::string> take() { return std::exchange(lines_, {}); }

 private:
  Time start_;
  Time now_;
  bool above_a_board_;
  Throttle routine_{60, std::chrono::milliseconds(500)};
  Throttle new_bests_{10, std::chrono::seconds(2)};
  Throttle clonings_{30, std::chrono::seconds(1)};
  Throttle nodes_{30, std::chrono::seconds(1)};
  Throttle trouble_{30, std::chrono::seconds(1)};
  std::vector<std::string> lines_;
};

}  // namespace perdure
