#include "cli/views/phrases.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "cli/views/text.hpp"
#include "messages/json.hpp"
#include "messages/scheduling.hpp"

namespace perdure {
namespace {

std::string_view stop_phrase(StopReason reason) {
  switch (reason) {
    case StopReason::scheduler:
      return "by the scheduler";
    case StopReason::max_t:
      return "by max_t";
    case StopReason::threshold:
      return "by a stop rule";
    case StopReason::trial_time:
      return "by trial_time";
    case StopReason::time_budget:
      return "by time_budget";
    case StopReason::target:
      return "by the target";
    case StopReason::plateau:
      return "by the plateau rule";
    case StopReason::user:
      return "by the user";
  }
  return {};
}

}  // namespace

std::string number_text(double value) {
  return std::isfinite(value) ? fmt::format("{:.6g}", value) : text_of(json_number(value));
}

std::string value_text(const Json& value) {
  return value.is_number_float() ? number_text(value.get<double>()) : printable(text_of(value));
}

std::string pairs_text(const Json& map, std::size_t limit) {
  std::string text;
  for (const auto& [key, value] : flatten(map)) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", printable(key), value_text(*value));
  }
  return shorten(std::move(text), limit);
}

std::string duration_text(Duration duration) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(duration).count();
  if (seconds < 10) return fmt::format("{:.2g}s", std::round(seconds_of(duration) * 10) / 10);
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m {}s", seconds / 60, seconds % 60);
  return fmt::format("{}h {}m", seconds / 3600, seconds / 60 % 60);
}

std::string clock_text(Duration elapsed) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(elapsed).count();
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string score_text(std::string_view metric, double score) {
  return fmt::format("{} {}", printable(metric), number_text(score));
}

std::string state_text(const TrialRecord& trial) {
  if (is_held(trial)) return "paused by the user";
  if (trial.state != TrialState::stopped || !trial.stop) return std::string(name_of(trial.state));
  return fmt::format("stopped {}", stop_phrase(trial.stop->reason));
}

std::string command_text(std::string_view verb, const std::filesystem::path& directory) {
  const auto& path = directory.native();
  return fmt::format("perdure {} {}", verb, shell_quote(path.starts_with('-') ? "./" + path : path));
}

}  // namespace perdure
