#pragma once

#include <perdure/run_state.hpp>
#include <utility>
#include <vector>

// Which checkpoints are given up.
namespace perdure {

std::optional<double> checkpoint_score(const CheckpointRecord& checkpoint, std::string_view attribute);

struct ScoredCheckpoint {
  const CheckpointRecord* record;
  std::optional<double> score;
};

/// Among those that the trial saved itself. Ties go to the newer, so it is the latest when none has a score.
std::optional<ScoredCheckpoint> best_checkpoint(const TrialEntry& trial, const CheckpointPolicy& policy);

/// Applies `num_to_keep`. The latest checkpoint and the one a running attempt came from always stay.
std::vector<CheckpointDropped> surplus_checkpoints(const CheckpointPolicy& policy, const TrialEntry& trial);

std::vector<CheckpointDropped> drop_all(const TrialEntry& trial, DropReason reason);

/// Whether a checkpoint found on disk was left by a crash: nothing refers to it, and nothing will.
bool is_orphan(const RunState& state, const CheckpointId& id);

/// Whether the event would have a trial take over a checkpoint that may already be deleted.
bool clones_dropped_checkpoint(const RunState& state, const Event& event);

/// False for a trial that a resume may continue: one that errored, or that the run's end cut short.
bool has_run_its_course(const Settings& settings, const TrialRecord& trial);

/// Applies `keep_trials`: holds the best trials that have run their course and still have checkpoints.
class KeptTrials {
 public:
  explicit KeptTrials(Settings settings) : settings_(std::move(settings)) {}

  /// Returns the checkpoints of the trial that has no place, whether this one or one that it displaces.
  std::vector<CheckpointDropped> admit(const TrialEntry& trial);

  /// For a trial that is to continue after all.
  void withdraw(TrialId trial);

 private:
  struct Kept {
    TrialId id;
    std::optional<double> score;
    std::vector<CheckpointDropped> checkpoints;
  };

  Settings settings_;
  std::vector<Kept> best_first_;
};

}  // namespace perdure
