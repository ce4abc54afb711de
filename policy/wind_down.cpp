#include "policy/wind_down.hpp"

#include <algorithm>

#include "policy/orders.hpp"

namespace perdure {
namespace {

std::optional<Stop> stop_for(EndReason reason, std::uint64_t step) {
  if (reason == EndReason::target) return Stop{StopReason::target, step, "the run reached its target"};
  if (reason == EndReason::time_budget)
    return Stop{StopReason::time_budget, step, "the run's time_budget ran out"};
  if (reason == EndReason::stopped) return Stop{StopReason::user, step, "`perdure stop` ended the run"};
  return std::nullopt;
}

}  // namespace

Duration running_time(const TrialRecord& trial, Time now) {
  if (trial.state != TrialState::running) return trial.running_time;
  return trial.running_time + (now - trial.attempts.back().started_at - trial.attempts.back().idle);
}

Duration running_time(const RunRecord& run, Time now) {
  return run.running_time + (now - run.last_event_at);
}

std::optional<Time> deadline_to_leave(const TrialRecord& trial) {
  if (trial.state != TrialState::running) return std::nullopt;
  const auto& attempt = trial.attempts.back();
  if (!attempt.leave_by) return attempt.obey_by;
  return std::min(*attempt.leave_by, attempt.obey_by.value_or(Time::max()));
}

std::optional<WindDown> wind_down(const Settings& settings, const std::optional<Ending>& ending,
                                  const TrialRecord& trial, Time now) {
  const auto recall = deadline_to_leave(trial);
  const auto latest = std::min(recall.value_or(Time::max()), ending ? ending->deadline : Time::max());
  const auto limit = settings.stop.trial_time;
  if (limit && running_time(trial, now) >= *limit) {
    const auto deadline = now - (running_time(trial, now) - *limit) + settings.failure.shutdown_grace;
    return WindDown{Stop{StopReason::trial_time, trial.step, "its trial_time ran out"},
                    std::min(deadline, latest)};
  }
  if (trial.order == OrderVerb::stop) return WindDown{stop_by_user(trial.step), latest};
  const bool pause = trial.order == OrderVerb::pause;
  if (ending) return WindDown{stop_for(ending->reason, trial.step), latest, pause};
  if (recall) return WindDown{std::nullopt, latest, pause};
  return std::nullopt;
}

Steering steer(const Settings& settings, const std::optional<Ending>& ending, const TrialRecord& trial,
               bool ready, Time now) {
  const auto winding = wind_down(settings, ending, trial, now);
  if (!winding) {
    if (!settings.stop.trial_time) return {};
    return {.look_again_at = now + (*settings.stop.trial_time - running_time(trial, now))};
  }
  if (now >= winding->deadline) return {.terminate_with_grace = Duration::zero()};

  const auto& attempt = trial.attempts.back();
  const bool may_save = (ready || attempt.sequence > 0) && trial.save_support != SaveSupport::absent;
  if (may_save || attempt.verdict.leave != Leave::no) return {.look_again_at = winding->deadline};
  return {.terminate_with_grace = std::min(signal_grace, winding->deadline - now)};
}

}  // namespace perdure
