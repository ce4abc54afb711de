#pragma once

#include <perdure/schema/records.hpp>
#include <perdure/schema/settings.hpp>
#include <variant>

namespace perdure {

/// Whether the scheduler pauses or clones trials, which it can only do with checkpoints.
inline bool needs_checkpoints(const Settings& settings) {
  const auto* asha = std::get_if<Asha>(&settings.scheduler);
  return std::holds_alternative<Pbt>(settings.scheduler) || (asha != nullptr && asha->promote);
}

/// Whether the trial's last attempt paused where the scheduler asked it to, and has not been woken since.
inline bool awaits_waking(const TrialRecord& trial) {
  return trial.pause_step && trial.attempts.back().outcome == Outcome::paused &&
         trial.attempts.back().step >= *trial.pause_step;
}

/// Whether the user has paused the trial, so that the scheduler cannot wake it.
inline bool is_held(const TrialRecord& trial) {
  return trial.state == TrialState::paused && trial.order == OrderVerb::pause;
}

inline bool is_stopped_by_user(const TrialRecord& trial) {
  return trial.state == TrialState::stopped && trial.stop && trial.stop->reason == StopReason::user;
}

/// What the trial was created with, before any cloning.
inline const Json& initial_params(const TrialRecord& trial) {
  if (trial.attempts.empty()) return trial.params;
  const auto& first = trial.attempts.front().params;
  return first ? *first : trial.params;
}

}  // namespace perdure
