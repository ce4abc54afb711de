#include "cli/views/progress_lines.hpp"

#include <fmt/format.h>

#include "cli/views/phrases.hpp"

namespace perdure {

bool ProgressLines::admits(Topic topic) {
  switch (topic) {
    case Topic::routine:
      return !above_a_board_ && routine_.admits(now_);
    case Topic::new_best:
      return !above_a_board_ && new_bests_.admits(now_);
    case Topic::cloning:
      return !above_a_board_ && clonings_.admits(now_);
    case Topic::node:
      return nodes_.admits(now_);
    case Topic::trouble:
      return trouble_.admits(now_);
  }
  return false;
}

void ProgressLines::say(const std::string& line) {
  lines_.push_back(fmt::format("[{}] {}", clock_text(now_ - start_), line));
}

void ProgressLines::warn(const std::vector<std::string>& warnings) {
  for (const auto& warning : warnings) say("warning: " + warning);
}

}  // namespace perdure
