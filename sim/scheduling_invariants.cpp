// The invariants of pausing and cloning.

#include "search/distribution.hpp"
#include "search/space.hpp"
#include "sim/invariants.hpp"

namespace perdure::sim {

void Invariants::check_pause(const AttemptEnded& ended) {
  const auto& [trial, checkpoints] = state_.trials.at(ended.trial);
  const auto& attempt = trial.attempts.back();
  const bool saved_its_last_step = !checkpoints.empty() && checkpoints.back().id.trial == trial.id &&
                                   checkpoints.back().id.attempt == attempt.number &&
                                   checkpoints.back().step == attempt.step;
  require(ended.outcome != Outcome::paused || saved_its_last_step,
          "trial {} was paused without a checkpoint of its last step", trial.id);
  const bool by_scheduler =
      ended.outcome == Outcome::paused && trial.pause_step && trial.pause_step <= attempt.step;
  require(ended.state != TrialState::paused || by_scheduler || trial.order == OrderVerb::pause,
          "trial {} was paused unasked", trial.id);
}

void Invariants::check_clone(TrialId trial, const Clone& clone) {
  has_cloned_ = true;
  const auto& id = clone.checkpoint.id;
  // One that is damaged may have been set aside, by an actor that has yet to say so.
  require(checkpoints_.find(id) != nullptr || set_aside_.contains(id),
          "trial {} was to clone checkpoint {}, which had been deleted", trial, RunLayout::name(id));
  require(id.trial != trial, "trial {} was to clone itself", trial);
  for (const auto& parameter : state_.definition.settings.space) {
    const auto* value = find_path(clone.params, parameter.path);
    if (value == nullptr) continue;
    const Json& bounds = parameter.arguments;
    const bool is_inside = is_range(parameter.distribution) ? bounds.at(0) <= *value && *value <= bounds.at(1)
                                                            : can_draw(parameter, *value);
    require(is_inside, "trial {} was mutated out of the space", trial);
  }
}

void Invariants::check_given_up(const TrialStopped& stopped) {
  if (stopped.stop.reason != StopReason::scheduler || state_.trials.at(stopped.trial).record.stop) return;
  const auto is_under_way = [](const TrialEntry& entry) {
    return entry.record.state == TrialState::running || entry.record.state == TrialState::pending ||
           entry.record.order;
  };
  // Once for all that are stopped together.
  if (std::exchange(last_given_up_, state_.run.events + 1) == state_.run.events) return;
  require(std::ranges::none_of(state_.trials, is_under_way),
          "paused trial {} was given up while others could still change its rank", stopped.trial);
}

}  // namespace perdure::sim
