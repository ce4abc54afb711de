#pragma once

#include <optional>
#include <perdure/run_state.hpp>

// When a trial has to make way because time is up, the run is ending, its node is draining or the user says
// so, and how long it is waited for.
namespace perdure {

/// Between SIGTERM and SIGKILL, for a program that has no checkpoint to give.
inline constexpr Duration signal_grace = std::chrono::seconds(3);

struct WindDown {
  std::optional<Stop> stop;  // Nothing if the trial is only interrupted.
  Time deadline;
  bool pause = false;

  [[nodiscard]] Leave leave() const {
    if (stop) return Leave::stop;
    return pause ? Leave::pause : Leave::interrupt;
  }
};

Duration running_time(const TrialRecord& trial, Time now);
Duration running_time(const RunRecord& run, Time now);

std::optional<WindDown> wind_down(const Settings& settings, const std::optional<Ending>& ending,
                                  const TrialRecord& trial, Time now);

/// What to do about the process of a running attempt.
struct Steering {
  std::optional<Duration> terminate_with_grace{};
  std::optional<Time> look_again_at{};
};

/// `ready` says whether the program has begun to speak the protocol.
Steering steer(const Settings& settings, const std::optional<Ending>& ending, const TrialRecord& trial,
               bool ready, Time now);

/// For a draining node or on the user's order, whichever is sooner.
std::optional<Time> deadline_to_leave(const TrialRecord& trial);

}  // namespace perdure
