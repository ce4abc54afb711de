#include "cli/views/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "cli/exit_status.hpp"
#include "cli/views/failures.hpp"
#include "cli/views/gpu_text.hpp"
#include "cli/views/next_steps.hpp"
#include "cli/views/overview.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"

namespace perdure {
namespace {

constexpr std::size_t most_tracebacks = 5;

std::string traceback_paragraph(const FailureGroup& group, const RunLayout& layout) {
  const auto& attempt = *group.example;
  auto text = failure_heading(group) + "\n";
  std::string_view detail = attempt.detail;
  if (detail == group.cause || (ran_out_of_memory(attempt.outcome) && detail.starts_with(group.cause + "\n")))
    detail.remove_prefix(group.cause.size());
  text += detail_excerpt(detail);
  if (attempt.ranks.empty()) return text;
  const auto log =
      layout.log({.trial = group.trials.front(), .attempt = attempt.number, .rank = failing_rank(attempt)});
  return fmt::format("{}  log: {}\n", text, printable(log.native()));
}

}  // namespace

std::string final_summary(const RunState& state, const RunLayout& layout,
                          const std::filesystem::path& directory_as_typed) {
  std::vector<std::string> paragraphs{heading_paragraph(state, false), gpus_paragraph(state, false)};
  const auto failures = group_failures(state);
  for (std::size_t index = 0; index < std::min(failures.size(), most_tracebacks); ++index) {
    paragraphs.push_back(traceback_paragraph(failures[index], layout));
  }
  if (failures.size() > most_tracebacks) {
    paragraphs.push_back(fmt::format("For {}, see: {} --json\n",
                                     counted(failures.size() - most_tracebacks, "more cause"),
                                     command_text("status", directory_as_typed)));
  }
  paragraphs.push_back(infeasible_paragraph(state));
  paragraphs.push_back(next_steps_paragraph(state, /*running=*/false, directory_as_typed));
  const auto best = best_trials(state, 1);
  paragraphs.push_back(best.empty() ? no_result_paragraph(state)
                                    : best_paragraph(*best.front().trial, nullptr, state.definition.settings,
                                                     layout, directory_as_typed));
  return join_paragraphs(std::move(paragraphs));
}

int exit_status(const RunState& state) {
  const auto reason = state.run.ending ? state.run.ending->reason : EndReason::interrupted;
  if (reason == EndReason::fail_fast || reason == EndReason::startup_failures ||
      reason == EndReason::cannot_save)
    return EXIT_FAILURE;
  if (!run_has_finished(state.run)) return exit_interrupted;
  const bool any_failed = std::ranges::any_of(
      state.trials, [](const TrialEntry& trial) { return has_failed(trial.record.state); });
  const bool no_result = !state.definition.settings.metric.empty() && best_trials(state, 1).empty();
  return any_failed || no_result ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace perdure
