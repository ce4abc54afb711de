#pragma once

#include <deque>
#include <perdure/run_state.hpp>
#include <perdure/search.hpp>
#include <set>
#include <utility>

#include "messages/scheduling.hpp"

namespace perdure {

/// The unfinished trials that have no actor, by what they wait for.
struct Lineup {
  std::deque<TrialId> ready;  // A place.
  PausedTrials paused;        // The scheduler.
  std::set<TrialId> held;     // The user.

  void add(const TrialEntry& entry) {
    const auto& trial = entry.record;
    if (is_held(trial)) {
      held.insert(trial.id);
    } else if (trial.state == TrialState::paused) {
      paused.emplace(trial.id, entry);
    } else {
      ready.push_back(trial.id);
    }
  }

  void remove(const TrialRecord& trial) {
    if (trial.state == TrialState::pending) std::erase(ready, trial.id);
    paused.erase(trial.id);
    held.erase(trial.id);
  }

  void wake(TrialId trial) {
    paused.erase(trial);
    ready.push_back(trial);
  }

  void wake_all() {
    for (const auto& [id, entry] : std::exchange(paused, {})) ready.push_back(id);
    for (const auto id : std::exchange(held, {})) ready.push_back(id);
  }
};

}  // namespace perdure
