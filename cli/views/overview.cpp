#include "cli/views/overview.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <perdure/lineage.hpp>

#include "cli/views/phrases.hpp"
#include "cli/views/reported_keys.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "policy/ending.hpp"
#include "policy/retention.hpp"
#include "policy/session.hpp"

namespace perdure {
namespace {

constexpr std::size_t longest_params = 2000;

std::string suggestion(std::string_view purpose, std::string_view command) {
  return fmt::format("{}:\n  {}\n", purpose, command);
}

std::string how_to_continue(const RunRecord& run, const std::string& resume) {
  const auto reason = run.ending ? run.ending->reason : EndReason::interrupted;
  if (reason == EndReason::startup_failures) {
    return suggestion("Once the cause is fixed, this retries those trials and continues", resume) +
           suggestion("If only some parameters fail, this carries on regardless",
                      resume + " --set failure.max_startup_failures=-1");
  }
  if (reason == EndReason::cannot_save) {
    return suggestion("Once the program passes `save` to each report, continue with", resume) +
           suggestion("Or go on with a scheduler that pauses nothing", resume + " --set scheduler=fifo");
  }
  if (reason == EndReason::disk_full) return suggestion("Once there is room, continue with", resume);
  if (reason == EndReason::disk_budget)
    return suggestion("Continue with a larger budget", resume + " --set checkpoints.disk_budget=SIZE");
  if (reason == EndReason::no_device) {
    return suggestion("See what is wrong with the GPUs with", "perdure doctor") +
           suggestion("Once they work, or on another machine, continue with", resume);
  }
  return run.ended && is_final(reason) ? "" : suggestion("Continue with", resume);
}

std::string how_to_retry(const RunState& state, const std::string& retry) {
  const auto any_trial = [&](TrialState wanted, std::optional<Outcome> outcome = std::nullopt) {
    return std::ranges::any_of(state.trials, [&](const TrialEntry& entry) {
      const auto& attempts = entry.record.attempts;
      return entry.record.state == wanted &&
             (!outcome || (!attempts.empty() && attempts.back().outcome == outcome));
    });
  };
  const auto& resources = state.definition.settings.resources;
  std::string lifted;
  if (resources.memory && any_trial(TrialState::errored, Outcome::host_oom))
    lifted += " --set resources.memory=auto";
  const auto kind = resources.gpu_memory.kind;
  if ((kind == GpuMemoryKind::bytes || kind == GpuMemoryKind::share) &&
      any_trial(TrialState::errored, Outcome::gpu_oom)) {
    lifted += " --set resources.gpu_memory=auto";
  }
  std::string text;
  if (any_trial(TrialState::errored))
    text += suggestion("Retry all errored trials from their checkpoints with", retry);
  if (!lifted.empty())
    text += suggestion("To lift the memory limit that some of them ran into", retry + lifted);
  if (any_trial(TrialState::infeasible)) {
    text += suggestion(
        "Once the program needs less memory, or on a machine with more, retry infeasible trials with", retry);
  }
  return text;
}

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
    text += fmt::format("No trial can start for now: {}\n", printable(reason));
  return text;
}

std::string resume_command(const RunState& state, const std::filesystem::path& directory_as_typed) {
  return command_text("resume", directory_as_typed) + printable(state.definition.source.cluster_flags);
}

std::string lifted_limit(const RunRecord& run) {
  const auto reason = run.ending ? run.ending->reason : EndReason::interrupted;
  if (reason != EndReason::target && reason != EndReason::time_budget) return "";
  return fmt::format(" --set stop.{}=null", name_of(reason));
}

std::string next_steps_paragraph(const RunState& state, const std::filesystem::path& directory_as_typed) {
  if (is_embedded(state.definition))
    return "This run belongs to a host program, which alone can continue it.\n";
  const auto& flags = state.definition.source.cluster_flags;
  const auto resume = resume_command(state, directory_as_typed);
  auto text = how_to_continue(state.run, resume);
  if (std::ranges::any_of(state.trials,
                          [](const TrialEntry& trial) { return has_failed(trial.record.state); })) {
    const auto& run = state.run;
    const bool none_is_new = std::ranges::none_of(state.trials, [&](const TrialEntry& trial) {
      return has_failed(trial.record.state) && ran_in_session(trial.record, run.session);
    });
    if (none_is_new) text += "These failures are from an earlier session; the last one did not retry them.\n";
    text += how_to_retry(state, resume + " --errored" + lifted_limit(run));
  }
  if (!text.empty() && flags.find(" --slurm") != std::string::npos)
    text += "Such a command belongs in a Slurm job. A job that is requeued needs none.\n";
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
