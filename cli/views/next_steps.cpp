#include "cli/views/next_steps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/views/failures.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "policy/ending.hpp"
#include "policy/offer.hpp"
#include "policy/session.hpp"

namespace perdure {
namespace {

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
  return run_has_finished(run) ? "" : suggestion("Continue with", resume);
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
  if (is_limit(resources.gpu_memory) && any_trial(TrialState::errored, Outcome::gpu_oom))
    lifted += " --set resources.gpu_memory=auto";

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

}  // namespace

std::string resume_command(const RunState& state, const std::filesystem::path& directory_as_typed) {
  return command_text("resume", directory_as_typed) + printable(state.definition.source.cluster_flags);
}

std::string logs_command(const std::filesystem::path& directory_as_typed, TrialId trial,
                         const AttemptRecord& attempt) {
  const auto rank = failing_rank(attempt);
  return fmt::format("{} {}{}", command_text("logs", directory_as_typed), trial,
                     rank == 0 ? "" : fmt::format(" --rank {}", rank));
}

std::string lifted_limit(const RunRecord& run) {
  const auto reason = run.ending ? run.ending->reason : EndReason::interrupted;
  if (reason != EndReason::target && reason != EndReason::time_budget) return "";
  return fmt::format(" --set stop.{}=null", name_of(reason));
}

std::string next_steps_paragraph(const RunState& state, bool running,
                                 const std::filesystem::path& directory_as_typed) {
  const bool any_failed = std::ranges::any_of(
      state.trials, [](const TrialEntry& trial) { return has_failed(trial.record.state); });
  if (running) {
    if (!any_failed || is_embedded(state.definition)) return {};
    return suggestion("Once the cause is fixed, retry the trials that failed with",
                      command_text("retry", directory_as_typed));
  }
  if (is_embedded(state.definition)) return std::string(only_its_host_continues);
  const auto& flags = state.definition.source.cluster_flags;
  const auto resume = resume_command(state, directory_as_typed);
  auto text = how_to_continue(state.run, resume);
  if (any_failed) {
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

}  // namespace perdure
