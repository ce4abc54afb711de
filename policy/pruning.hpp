#pragma once

#include "policy/disk_budget.hpp"
#include "policy/retention.hpp"

namespace perdure {

/// Applies `num_to_keep`, `keep_trials` and `disk_budget` in turn, as a session would, to a run that is not
/// live. Returns the events, which `state` then includes.
inline std::vector<Event> prune_checkpoints(const CheckpointPolicy& policy, RunState& state) {
  std::vector<Event> events;
  const auto carry_out = [&](const std::vector<CheckpointDropped>& drops) {
    // As of the last event, so that the time since does not count as running time.
    for (const auto& drop : drops)
      apply(state, events.emplace_back(Event{.time = state.run.last_event_at, .body = drop}));
  };
  auto settings = state.definition.settings;
  settings.checkpoints = policy;
  KeptTrials kept(std::move(settings));
  for (const auto& entry : state.trials) {
    carry_out(surplus_checkpoints(policy, entry));
    carry_out(kept.admit(entry));
  }
  carry_out(drops_for_disk_budget(policy, state));
  return events;
}

}  // namespace perdure
