#pragma once

#include <optional>
#include <perdure/run_state.hpp>
#include <string>

#include "policy/wind_down.hpp"

// How an attempt ended, whose fault that was, and what becomes of the trial.
namespace perdure {

/// Uncharged failures in a row, with no newer checkpoint, that make a trial errored.
inline constexpr std::uint32_t max_uncharged_setbacks = 5;

struct Diagnosis {
  Outcome outcome{};
  bool setback = false;  // It needs the supervisor's ruling.
  std::string detail{};
  std::optional<Stop> stop{};  // For `stopped`, when the trial's record does not hold it yet.
  std::optional<MemoryNeed> need{};
  bool above_own_limit = false;  // And with no newer checkpoint.
  bool device_setback = false;
  std::optional<TrialState> final_state{};  // When a retry would meet the same end.
  MemoryLevels memory{};
};

/// The outcome of an attempt that was told to leave and owes no checkpoint; how its process ends is then
/// moot.
std::optional<Outcome> agreed_outcome(const AttemptRecord& attempt);

/// How the running attempt ends if nothing is known of its process: as agreed, or else interrupted.
Diagnosis agreed_end(const TrialRecord& trial);

/// Whoever shuts the run down may signal its trials too.
bool is_shutdown_signal(const Exit& exit);

/// A service manager or batch system signals the runtime and its trials at once, and a trial's death is seen
/// before the run's ending has committed. This is how long such an exit waits for that news.
inline constexpr Duration wait_for_shutdown_news = std::chrono::seconds(2);

Duration wait_before_diagnosis(const Exit& exit, const std::optional<WindDown>& winding);

Diagnosis diagnose(const Settings& settings, const TrialRecord& trial, const Exited& exited,
                   const std::optional<WindDown>& winding);

/// Applies `max_failures` and backoff to a setback.
Ruling rule_on(const FailurePolicy& policy, const Failure& failure);

/// The event that ends the trial's running attempt.
AttemptEnded conclude(const TrialRecord& trial, Diagnosis diagnosis, const Ruling& ruling = {});

}  // namespace perdure
