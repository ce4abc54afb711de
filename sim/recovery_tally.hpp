#pragma once

#include <map>
#include <perdure/run_state.hpp>
#include <perdure/session_end.hpp>
#include <string>

namespace perdure::sim {

/// Counts which of the runtime's recovery paths a run has taken, as far as the journal, the link and the disk
/// show. A campaign that never reaches one has not tested it.
class RecoveryTally {
 public:
  RecoveryTally();

  /// Each takes what the journal held beforehand.
  void saw(const Event& event, const RunState& before);
  void saw(const ToHead& message, const RunState& before);
  void saw(const ToNode& message, const RunState& before);
  void saw_removal(const CheckpointId& id, const RunState& before);

  /// Of a session that ended by itself.
  void saw_end(const SessionEnd& end);
  void saw_events_lost() { count("unsynced_reports_lost"); }

  [[nodiscard]] const std::map<std::string, std::uint64_t>& counts() const { return counts_; }

 private:
  /// Throws if the path is not in the list.
  void count(const std::string& path) { ++counts_.at(path); }
  void saw_run_end(const RunEnded& ended);
  void saw_decision(const Event& event, const RunState& before);
  void saw_steering(const Event& event, const RunState& before);
  void saw_cluster(const Event& event, const RunState& before);
  void saw_end_in_cluster(const AttemptEnded& ended, const AttemptRecord& attempt);
  void saw_report(const Reported& report, const TrialRecord& trial);
  void saw_attempt_end(const AttemptEnded& ended, const TrialRecord& trial, const Resources& resources);
  void saw_shortage(const AttemptEnded& ended, const TrialRecord& trial, const Resources& resources);
  void saw_gpu(const GpuCondition& gpu, const RunState& state);

  std::map<std::string, std::uint64_t> counts_;
  std::optional<Time> last_restart_;
  std::uint64_t last_result_ = 0;  // The event that finished a trial.
};

}  // namespace perdure::sim
