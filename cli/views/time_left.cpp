#include "cli/views/time_left.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/views/phrases.hpp"
#include "messages/json.hpp"
#include "policy/wind_down.hpp"
#include "search/factory.hpp"

namespace perdure {
namespace {

/// A trial that takes longer than others is not done.
constexpr double nearly_done = 0.95;

std::optional<double> last_step_allowed(const Settings& settings) {
  std::optional<double> limit;
  if (const auto* asha = std::get_if<Asha>(&settings.scheduler);
      asha != nullptr && asha->time_attr == step_key)
    limit = asha->max_t;
  for (const auto& [key, value] : settings.stop.thresholds) {
    if (key == step_key && value > 0) limit = std::min(limit.value_or(value), value);
  }
  return limit;
}

/// In trials.
double work_on_unfinished(const RunState& state, Time now) {
  double successes = 0;
  double their_seconds = 0;
  for (const auto& [trial, checkpoints] : state.trials) {
    if (!has_succeeded(trial.state)) continue;
    ++successes;
    their_seconds += seconds_of(trial.running_time);
  }
  const auto last_step = last_step_allowed(state.definition.settings);
  double begun = 0;
  for (const auto& [trial, checkpoints] : state.trials) {
    if (is_finished(trial.state)) continue;
    const auto by_time =
        their_seconds > 0 ? seconds_of(running_time(trial, now)) * successes / their_seconds : 0;
    const auto by_steps = last_step ? static_cast<double>(trial.step) / *last_step : 0;
    begun += std::min(std::max(by_time, by_steps), nearly_done);
  }
  return begun;
}

}  // namespace

Headway headway_of(const RunState& state, Time now) {
  const auto& settings = state.definition.settings;
  Headway headway{.elapsed = running_time(state.run, now)};
  headway.finished = static_cast<std::uint64_t>(std::ranges::count_if(
      state.trials, [](const TrialEntry& each) { return is_finished(each.record.state); }));
  const auto elapsed = seconds_of(headway.elapsed);
  if (const auto planned = planned_trials(settings)) {
    headway.total = std::max<std::uint64_t>({*planned, state.trials.size(), 1});
    headway.fraction = (static_cast<double>(headway.finished) + work_on_unfinished(state, now)) /
                       static_cast<double>(*headway.total);
  }
  if (const auto budget = settings.stop.time_budget; budget && *budget > Duration::zero())
    headway.fraction = std::max(headway.fraction.value_or(0), std::min(elapsed / seconds_of(*budget), 1.0));
  if (state.run.ending || headway.fraction.value_or(0) <= 0) return headway;
  constexpr double longest_seconds = 1e9;
  const auto left = std::min(elapsed * (1 / *headway.fraction - 1), longest_seconds);
  headway.left = std::chrono::ceil<std::chrono::seconds>(std::chrono::duration<double>(left));
  return headway;
}

std::string headway_text(const Headway& headway) {
  const auto total = headway.total ? fmt::format("/{}", *headway.total) : "";
  const auto left = headway.left ? fmt::format(", about {} left", duration_text(*headway.left)) : "";
  return fmt::format("{}{} done{}", headway.finished, total, left);
}

}  // namespace perdure
