#pragma once

#include <map>
#include <perdure/run_state.hpp>

#include "messages/keys.hpp"

namespace perdure {

struct Work {
  /// From the start of each attempt to its end.
  Duration running{};
  /// The part of that which no later attempt built on. An attempt that ends its trial loses nothing, and
  /// nor does a pause, even if the scheduler then has the trial go on from another's checkpoint.
  Duration lost{};
};

/// Follows a run's events for the times that its final state no longer has.
class WorkLedger {
 public:
  void observe(const Event& event);

  /// Attempts that are still open end now, unless the next session adopts them. The journal will date their
  /// ends to its last event.
  void end_session(Time now);

  [[nodiscard]] Work work_of(const TrialRecord& trial) const;
  [[nodiscard]] Time end_of(TrialId trial, const AttemptRecord& attempt) const;

 private:
  std::map<TrialId, std::uint32_t> open_attempts_;
  std::map<AttemptKey, Time> cut_off_at_;
  std::map<CheckpointId, Time> committed_at_;
};

}  // namespace perdure
