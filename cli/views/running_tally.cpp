#include "cli/views/running_tally.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "messages/ranking.hpp"
#include "search/factory.hpp"

namespace perdure {

RunningTally::RunningTally(const RunState& state)
    : mode_(state.definition.settings.mode),
      planned_(planned_trials(state.definition.settings)),
      counts_(state) {
  for (const auto& [trial, checkpoints] : state.trials) {
    states_.push_back(trial.state);
    if (is_finished(trial.state)) takes_the_lead(trial);
  }
}

void RunningTally::move(TrialId trial, TrialState to) {
  if (trial < states_.size()) {
    counts_.remove(std::exchange(states_[trial], to));
  } else {
    states_.push_back(to);
  }
  counts_.add(to);
}

bool RunningTally::takes_the_lead(const TrialRecord& trial) {
  if (!is_better(mode_, trial.score, best_score_)) return false;
  best_score_ = trial.score;
  return true;
}

std::optional<std::uint64_t> RunningTally::unfinished() const {
  if (!planned_) return std::nullopt;
  return std::max<std::uint64_t>(*planned_, states_.size()) - counts_.finished();
}

std::string RunningTally::text() const {
  const auto finished = counts_.finished();
  const auto left = unfinished();
  return left ? fmt::format("{}/{} done", finished, finished + *left) : fmt::format("{} done", finished);
}

}  // namespace perdure
