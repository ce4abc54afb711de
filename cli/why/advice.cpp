#include <fmt/format.h>

#include "cli/views/next_steps.hpp"
#include "cli/views/phrases.hpp"
#include "cli/why/storyteller.hpp"
#include "messages/scheduling.hpp"
#include "policy/offer.hpp"
#include "policy/session.hpp"

namespace perdure {
namespace {

class Adviser {
 public:
  Adviser(const Backdrop& backdrop, const TrialEntry& entry)
      : backdrop_(backdrop), settings_(backdrop.settings()), entry_(entry), trial_(entry.record) {}

  std::vector<TrialStory::Advice> advise() && {
    if (!trial_.attempts.empty() && !trial_.attempts.back().ranks.empty()) point_to_log();
    if (is_embedded(backdrop_.state.definition)) return std::move(advice_);
    if (has_failed(trial_.state)) {
      mend();
    } else if (is_held(trial_) || is_stopped_by_user(trial_)) {
      add(entry_.checkpoints.empty() && settings_.parse.empty() ? "Start it again with"
                                                                : "Let it continue with",
          retry());
    } else if (trial_.state == TrialState::stopped && trial_.stop) {
      lift(trial_.stop->reason);
    } else if (!is_finished(trial_.state) && !backdrop_.running) {
      add("Continue the run with", resume(""));
    } else if (trial_.state == TrialState::pending && !backdrop_.state.run.blockage.empty()) {
      add("See who holds the GPUs with", "perdure doctor");
    } else if (trial_.state == TrialState::pending && !backdrop_.running_trials.empty() &&
               !backdrop_.state.run.ending) {
      add("To make room, pause another trial", on_trial("pause", backdrop_.running_trials.back()));
    }
    return std::move(advice_);
  }

 private:
  void point_to_log() {
    const bool follows = trial_.state == TrialState::running;
    add(follows ? "Follow its output with" : "See its output with",
        logs_command(backdrop_.directory, trial_.id, trial_.attempts.back()) + (follows ? " -f" : ""));
  }

  void mend() {
    const auto outcome = trial_.attempts.empty() ? std::nullopt : trial_.attempts.back().outcome;
    const auto again = fmt::format(" --trial {}", trial_.id);
    add("Run it here, under a debugger if you like, with", on_trial("replay"));
    if (outcome == Outcome::host_oom && settings_.resources.memory)
      add_resume("Retry it without its memory limit", again + " --set resources.memory=auto");
    if (outcome == Outcome::gpu_oom && is_limit(settings_.resources.gpu_memory))
      add_resume("Retry it without its memory limit", again + " --set resources.gpu_memory=auto");
    if (outcome == Outcome::hung)
      add_resume("If it is only slow, retry it without a timeout",
                 again + " --set failure.hang_timeout=null");
    if (outcome == Outcome::gpu_busy || outcome == Outcome::gpu_fault)
      add("Test the GPUs with", "perdure doctor");
    const auto origin =
        entry_.checkpoints.empty() ? "" : fmt::format(" from step {}", entry_.checkpoints.back().step);
    add(fmt::format("Once {}, retry it{} with",
                    trial_.state == TrialState::infeasible ? "it needs less memory" : "the cause is fixed",
                    origin),
        retry());
  }

  void lift(StopReason reason) {
    const auto* asha = std::get_if<Asha>(&settings_.scheduler);
    const bool can_go_on = !entry_.checkpoints.empty();
    if (reason == StopReason::max_t && asha != nullptr && can_go_on) {
      add_resume("Train it, and others that got as far, for longer",
                 fmt::format(" --set scheduler.max_t={}", 2 * asha->max_t));
    } else if (reason == StopReason::trial_time && can_go_on) {
      add_resume("Train it, and others that ran out of time, without a limit", " --set stop.trial_time=null");
    } else if ((reason == StopReason::time_budget || reason == StopReason::target) && !backdrop_.running) {
      add("Continue the run without that limit with", resume(""));
    } else if (reason == StopReason::scheduler || reason == StopReason::plateau) {
      add("See how it would have gone on, changing nothing, with", on_trial("replay"));
    }
  }

  /// A setting changes only between sessions.
  void add_resume(std::string_view purpose, const std::string& flags) {
    const auto pause = backdrop_.running ? command_text("pause", backdrop_.directory) + " --wait && " : "";
    add(fmt::format("{} with", purpose), pause + resume(flags));
  }

  [[nodiscard]] std::string retry() const {
    if (backdrop_.running) return on_trial("retry");
    return resume(is_held(trial_) ? "" : fmt::format(" --trial {}", trial_.id));
  }

  [[nodiscard]] std::string resume(const std::string& flags) const {
    return resume_command(backdrop_.state, backdrop_.directory) + flags + lifted_limit(backdrop_.state.run);
  }

  [[nodiscard]] std::string on_trial(std::string_view verb,
                                     std::optional<TrialId> other = std::nullopt) const {
    return fmt::format("{} {}", command_text(verb, backdrop_.directory), other.value_or(trial_.id));
  }

  void add(std::string purpose, std::string command) {
    advice_.push_back({std::move(purpose), std::move(command)});
  }

  const Backdrop& backdrop_;
  const Settings& settings_;
  const TrialEntry& entry_;
  const TrialRecord& trial_;
  std::vector<TrialStory::Advice> advice_;
};

}  // namespace

std::vector<TrialStory::Advice> advice_for(const Backdrop& backdrop, const TrialEntry& entry) {
  return Adviser(backdrop, entry).advise();
}

}  // namespace perdure
