#include "cli/views/failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>
#include <span>

#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"

namespace perdure {
namespace {

using Lines = std::vector<std::string_view>;

constexpr std::size_t longest_cause = 200;
constexpr std::size_t longest_detail_line = 400;
constexpr std::size_t most_detail_lines = 30;
constexpr std::size_t most_listed_trials = 8;

/// Leaves out blank lines. A carriage return ends a line too, as progress bars use it.
Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    auto line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    // PyTorch puts this before each line of a rank's traceback.
    if (const auto end = line.find("]: "); line.starts_with("[rank") && end != std::string_view::npos)
      line.remove_prefix(end + 3);
    if (line.find_first_not_of(" \t") != std::string_view::npos) lines.push_back(line);
  }
  return lines;
}

/// Unlike `printable`, drops colours: they are decoration in a program's output.
std::string plain_line(std::string_view line, std::size_t limit) {
  auto text = filter_for_terminal(line);
  std::ranges::replace(text, '\t', ' ');
  return shorten(std::move(text), limit);
}

/// The first line at the margin after the last frame.
std::string_view python_exception(const Lines& lines) {
  const auto last_frame = std::ranges::find_if(
      std::views::reverse(lines), [](std::string_view line) { return line.starts_with("  File \""); });
  if (last_frame == lines.rend()) return {};
  const auto exception = std::find_if(last_frame.base(), lines.end(),
                                      [](std::string_view line) { return !line.starts_with(' '); });
  return exception != lines.end() ? *exception : std::string_view();
}

/// Trials differ in their parameters, which tend to show up in messages as numbers.
std::string without_numbers(std::string_view cause) {
  std::string masked;
  for (std::size_t index = 0; index < cause.size();) {
    if (cause[index] < '0' || cause[index] > '9') {
      masked += cause[index++];
      continue;
    }
    masked += '#';
    index = cause.find_first_not_of("0123456789.e-", index);
  }
  return masked;
}

bool ended_the_run(const RunRecord& run, TrialId trial) {
  return run.ending &&
         (run.ending->reason == EndReason::startup_failures || run.ending->reason == EndReason::disk_full) &&
         std::ranges::find(run.ending->trials, trial) != run.ending->trials.end();
}

/// A trial that was waiting for a retry may have been interrupted since.
const AttemptRecord* telling_attempt(const TrialRecord& trial) {
  if (trial.attempts.empty()) return nullptr;
  if (has_failed(trial.state) || trial.attempts.back().outcome == Outcome::disk_full) {
    return &trial.attempts.back();
  }
  const auto charged = std::ranges::find_if(std::views::reverse(trial.attempts), &AttemptRecord::charged);
  return charged != trial.attempts.rend() ? &*charged : nullptr;
}

std::string cause_in(Outcome outcome, std::string_view detail) {
  const auto lines = lines_of(detail);
  if (lines.empty()) return std::string(name_of(outcome));
  const bool program_said_why = outcome == Outcome::error || outcome == Outcome::disk_full;
  if (const auto exception = python_exception(lines); program_said_why && !exception.empty()) {
    return plain_line(exception, longest_cause);
  }
  // The figures may come late in the line.
  auto cause = plain_line(lines.front(), ran_out_of_memory(outcome) ? longest_detail_line : longest_cause);
  if (lines.size() == 1 || !program_said_why) return cause;
  return fmt::format("{} ... {}", cause, plain_line(lines.back(), longest_cause));
}

}  // namespace

RankedDetail split_rank(std::string_view detail) {
  constexpr std::string_view opening = "rank ";
  const auto line = detail.substr(0, detail.find('\n'));
  const auto end = line.find(": ");
  if (!line.starts_with(opening) || end == std::string_view::npos) return {.rest = detail};
  const auto words = line.substr(opening.size());
  std::uint32_t rank = 0;
  const auto [after, error] = std::from_chars(words.data(), words.data() + words.size(), rank);
  if (error != std::errc() || !std::string_view(after, words.end()).starts_with(" on "))
    return {.rest = detail};
  return {rank, detail.substr(0, end + 2), detail.substr(end + 2)};
}

std::uint32_t failing_rank(const AttemptRecord& attempt) {
  const auto rank = split_rank(attempt.detail).rank;
  return rank < attempt.ranks.size() ? rank : 0;
}

std::string one_line_cause(Outcome outcome, std::string_view detail) {
  const auto [rank, prefix, rest] = split_rank(detail);
  return plain_line(prefix, longest_cause) + cause_in(outcome, rest);
}

std::string detail_excerpt(std::string_view detail) {
  const auto lines = lines_of(detail);
  const auto left_out = lines.size() > most_detail_lines ? lines.size() - most_detail_lines : 0;
  auto text = left_out > 0 ? fmt::format("    [{} earlier lines are left out]\n", left_out) : "";
  for (const auto line : std::span(lines).subspan(left_out)) {
    text += fmt::format("    {}\n", plain_line(line, longest_detail_line));
  }
  return text;
}

std::vector<FailureGroup> group_failures(const RunState& state) {
  std::vector<FailureGroup> groups;
  std::map<std::pair<Outcome, std::string>, std::size_t> positions;
  for (const auto& [trial, checkpoints] : state.trials) {
    if (trial.state == TrialState::infeasible) continue;
    if (!has_failed(trial.state) && !ended_the_run(state.run, trial.id)) continue;
    const auto* attempt = telling_attempt(trial);
    if (attempt == nullptr) continue;
    const auto outcome = attempt->outcome.value_or(Outcome::error);
    const auto [rank, prefix, rest] = split_rank(attempt->detail);
    const auto cause = cause_in(outcome, rest);
    // The number of a signal is the cause itself.
    const auto [position, is_new] = positions.try_emplace(
        {outcome, outcome == Outcome::crashed ? cause : without_numbers(cause)}, groups.size());
    if (is_new)
      groups.push_back({.cause = one_line_cause(outcome, attempt->detail), .trials = {}, .example = attempt});
    auto& group = groups[position->second];
    group.trials.push_back(trial.id);
    // A rank and node are named only if they are the same for all.
    if (const auto first = split_rank(group.example->detail); first.prefix != prefix)
      group.cause = cause_in(outcome, first.rest);
  }
  std::ranges::stable_sort(groups, std::greater{},
                           [](const FailureGroup& group) { return group.trials.size(); });
  return groups;
}

std::string failure_heading(const FailureGroup& group) {
  const std::span trials(group.trials);
  if (trials.size() == 1) return fmt::format("Trial {} failed: {}", trials.front(), group.cause);
  const auto listed = std::min(trials.size() - 1, most_listed_trials);
  const auto rest = trials.size() - listed;
  return fmt::format("Trials {} and {} failed: {}", fmt::join(trials.first(listed), ", "),
                     rest == 1 ? std::to_string(trials.back()) : fmt::format("{} more", rest), group.cause);
}

std::string infeasible_paragraph(const RunState& state) {
  std::string lines;
  std::size_t count = 0;
  for (const auto& [trial, checkpoints] : state.trials) {
    if (trial.state != TrialState::infeasible || ++count > most_listed_trials) continue;
    lines += fmt::format("  Trial {}", trial.id);
    if (const auto params = pairs_text(trial.params, longest_cause); !params.empty())
      lines += " (" + params + ")";
    if (const auto* attempt = telling_attempt(trial)) {
      lines += ": " + one_line_cause(attempt->outcome.value_or(Outcome::gpu_oom), attempt->detail);
    }
    lines += '\n';
  }
  if (count == 0) return {};
  if (count > most_listed_trials) lines += fmt::format("  And {} more.\n", count - most_listed_trials);
  return "Infeasible, for want of memory:\n" + lines;
}

}  // namespace perdure
