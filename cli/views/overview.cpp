#include "cli/views/overview.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <perdure/lineage.hpp>

#include "cli/views/phrases.hpp"
#include "cli/views/reported_keys.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "policy/retention.hpp"

namespace perdure {
namespace {

constexpr std::size_t longest_params = 2000;

/// `params` are those that the reader has just been shown.
std::string checkpoint_lines(const TrialEntry& trial, const Json& params, const CheckpointPolicy& policy,
                             const RunLayout& layout) {
  const auto best = best_checkpoint(trial, policy);
  if (!best) return "  checkpoint: none\n";
  const auto score = best->score ? ", " + score_text(policy.score_attribute, *best->score) : "";
  auto text = fmt::format("  checkpoint (step {}{}): {}\n", best->record->step, score,
                          printable(layout.checkpoint(best->record->id).native()));
  if (const auto& own = params_of(trial.record, best->record->id.attempt); own != params)
    text += fmt::format("    saved with other parameters: {}\n", pairs_text(own, longest_params));
  return text;
}

std::string why_no_result(const RunState& state) {
  const auto& settings = state.definition.settings;
  if (settings.metric.empty()) return "the experiment sets no metric to rank trials by.";
  const auto any_trial = [&](auto holds) {
    return std::ranges::any_of(state.trials, holds, &TrialEntry::record);
  };
  const auto metric = printable(settings.metric);
  if (any_trial([](const TrialRecord& trial) { return trial.score.has_value(); })) {
    return fmt::format("the last '{}' of every trial that reported one is NaN.", metric);
  }
  if (any_trial([](const TrialRecord& trial) { return trial.step > 0; })) {
    ReportedKeys keys;
    for (const auto& trial : state.trials) keys.learn(trial.record.metrics);
    return fmt::format("no report held '{}' as a number. {}", metric, keys.explain_lack_of(settings.metric));
  }
  if (any_trial([](const TrialRecord& trial) { return trial.state == TrialState::completed; })) {
    return fmt::format("no trial made a report. {}", advice_on_silence(settings));
  }
  return "no trial has made a report.";
}

}  // namespace

std::string reason_for_waiting(const RunRecord& run, bool live) {
  return live && !run.ending ? run.blockage : "";
}

std::string heading_paragraph(const RunState& state, bool live) {
  const auto& run = state.run;
  auto text = fmt::format("{}: {} after {}", printable(state.definition.settings.name),
                          run_state_name(run, live), duration_text(run.running_time));
  if (!live && !run.ended) {
    text += "; its process is gone";
  } else if (run.ending && run.ending->reason != EndReason::exhausted) {
    text += fmt::format("{} {}", run.ended ? ";" : "; ending, as", ending_text(*run.ending));
  }
  text += fmt::format("\n{}\n", counts_text(state));
  if (const auto reason = reason_for_waiting(run, live); !reason.empty())
    text += blockage_text(reason) + "\n";
  return text;
}

std::string best_paragraph(const TrialEntry& trial, const Point* report, const Settings& settings,
                           const RunLayout& layout, const std::filesystem::path& directory_as_typed) {
  const auto& record = trial.record;
  const auto& params = winning_params(record, report);
  const auto score = report != nullptr ? report->score : record.score;
  auto text = fmt::format("Best trial: {} ({} at step {})\n", record.id, state_text(record), record.step);
  if (const auto pairs = pairs_text(params, longest_params); !pairs.empty()) {
    text += fmt::format("  parameters: {}\n", pairs);
  }
  if (score) {
    const auto step = report != nullptr ? fmt::format(" at step {}", report->step) : "";
    text += fmt::format("  {}: {}{}\n", printable(settings.metric), number_text(*score), step);
  }
  text += checkpoint_lines(trial, params, settings.checkpoints, layout);
  if (record.clonings.empty()) return text;
  return fmt::format(
      "{}  It has been cloned from other trials. For the schedule that its weights went through:\n    {} "
      "{}\n",
      text, command_text("lineage", directory_as_typed), record.id);
}

std::string no_result_paragraph(const RunState& state) {
  return fmt::format("No best trial: {}\n", why_no_result(state));
}

std::string join_paragraphs(std::vector<std::string> paragraphs) {
  std::erase(paragraphs, "");
  return fmt::to_string(fmt::join(paragraphs, "\n"));
}

}  // namespace perdure
