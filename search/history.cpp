#include "search/history.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "messages/scheduling.hpp"
#include "search/standing.hpp"

namespace perdure {
namespace {

constexpr double rung_levels_per_doubling = 6;

/// As far as the trial's state goes; its score may still make it a failure.
Observation::Status status_by_state(const TrialRecord& trial) {
  using enum Observation::Status;
  if (trial.state == TrialState::errored || trial.state == TrialState::infeasible) return failed;
  if (trial.state == TrialState::paused) return is_held(trial) ? unfinished : cut_short;
  if (!trial.stop) return trial.state == TrialState::completed ? finished : unfinished;
  switch (trial.stop->reason) {
    case StopReason::scheduler:
      return cut_short;
    case StopReason::time_budget:
    case StopReason::target:
    case StopReason::user:
      return trial.state == TrialState::completed ? finished : unfinished;
    case StopReason::max_t:
    case StopReason::threshold:
    case StopReason::trial_time:
    case StopReason::plateau:
      break;
  }
  return finished;
}

/// The first finite loss at each level, from the time the trial had its own parameters.
std::vector<RungLoss> rung_losses(const TrialRecord& trial, Mode mode) {
  std::vector<RungLoss> rungs;
  for (const Mark& mark : trial.marks) {
    if (!trial.clonings.empty() && mark.step > trial.clonings.front().step) continue;
    if (!std::isfinite(mark.score) || !std::isfinite(mark.rung) || mark.rung <= 0) continue;
    const auto level = static_cast<int>(std::lround(std::log2(mark.rung) * rung_levels_per_doubling));
    if (rungs.empty() || level > rungs.back().level) rungs.push_back({level, oriented(mode, mark.score)});
  }
  return rungs;
}

Observation observation_of(const TrialRecord& trial, Placement placement, Mode mode) {
  using enum Observation::Status;
  Observation seen{.id = trial.id,
                   .point = std::move(placement.point),
                   .in_space = placement.in_space,
                   .status = status_by_state(trial),
                   .rungs = rung_losses(trial, mode)};
  if (!trial.clonings.empty()) {
    // What came after the cloning says nothing about the parameters it was created with.
    seen.status = seen.rungs.empty() ? failed : cut_short;
    if (!seen.rungs.empty()) seen.loss = seen.rungs.back().loss;
  } else if (seen.status == cut_short || seen.status == finished) {
    if (trial.score && std::isfinite(*trial.score)) {
      seen.loss = oriented(mode, *trial.score);
    } else {
      seen.status = failed;
    }
  }
  return seen;
}

/// An absent coordinate would not equal itself.
UnitPoint comparable(UnitPoint point) {
  std::ranges::replace_if(point, is_absent, -1.0);
  return point;
}

}  // namespace

void History::observe(const TrialRecord& trial) {
  auto known = std::ranges::lower_bound(observations_, trial.id, {}, &Observation::id);
  const bool is_known = known != observations_.end() && known->id == trial.id;
  if (is_known && known->in_space) {
    const auto count = trials_at_.find(comparable(known->point));
    if (--count->second == 0) trials_at_.erase(count);
  }
  auto placement = space_->place(initial_params(trial));
  if (!placement) {
    if (is_known) observations_.erase(known);
    return;
  }
  if (placement->in_space) ++trials_at_[comparable(placement->point)];
  if (!is_known) known = observations_.emplace(known);
  *known = observation_of(trial, std::move(*placement), mode_);
}

bool History::has_tried(const UnitPoint& point) const {
  UnitPoint recorded = point;
  for (std::size_t index = 0; index < point.size(); ++index) {
    if (!is_absent(point[index])) recorded[index] = (*space_)[index].round_trip(point[index]);
  }
  return trials_at_.contains(comparable(std::move(recorded)));
}

}  // namespace perdure
