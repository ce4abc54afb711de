#include "cli/views/phrases.hpp"

#include <fmt/format.h>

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

std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural_ending) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural_ending);
}

std::string cpus_text(std::uint64_t milli_cpus) {
  return fmt::format("{} CPU{}", static_cast<double>(milli_cpus) / 1000, milli_cpus == 1000 ? "" : "s");
}

std::string score_text(std::string_view metric, double score) {
  return fmt::format("{} {}", printable(metric), number_text(score));
}

std::string state_text(const TrialRecord& trial) {
  if (is_held(trial)) return "paused by the user";
  if (trial.state != TrialState::stopped || !trial.stop) return std::string(name_of(trial.state));
  return fmt::format("stopped {}", stop_phrase(trial.stop->reason));
}

std::string_view outcome_phrase(Outcome outcome) {
  switch (outcome) {
    case Outcome::completed:
      return "completed";
    case Outcome::stopped:
      return "was stopped";
    case Outcome::paused:
      return "paused";
    case Outcome::error:
      return "failed";
    case Outcome::crashed:
      return "crashed";
    case Outcome::hung:
      return "hung";
    case Outcome::host_oom:
      return "ran out of host memory";
    case Outcome::gpu_oom:
      return "ran out of GPU memory";
    case Outcome::gpu_busy:
      return "found its GPU busy";
    case Outcome::gpu_fault:
      return "met a fault of its GPU";
    case Outcome::recycled:
      return "made way for a fresh process";
    case Outcome::bad_checkpoint:
      return "had a checkpoint go bad";
    case Outcome::disk_full:
      return "found the disk full";
    case Outcome::node_lost:
      return "lost its node";
    case Outcome::interrupted:
      return "was interrupted";
  }
  return {};
}

std::string blockage_text(std::string_view reason) {
  return "No trial can start for now: " + printable(reason);
}

std::string log_heading(const AttemptRecord& attempt) {
  return fmt::format("==> attempt {}, from step {} <==", attempt.number, attempt.from_step);
}

std::string command_text(std::string_view verb, const std::filesystem::path& directory) {
  const auto& path = directory.native();
  return fmt::format("perdure {} {}", verb, shell_quote(path.starts_with('-') ? "./" + path : path));
}

}  // namespace perdure
