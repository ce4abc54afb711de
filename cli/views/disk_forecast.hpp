#pragma once

#include <cstdint>
#include <optional>
#include <perdure/run_state.hpp>
#include <string>
#include <unordered_set>
#include <vector>

#include "cli/views/progress_options.hpp"

namespace perdure {

/// Estimates the space that a run's remaining checkpoints need if all are kept, and warns once if there is
/// less.
class DiskForecast {
 public:
  DiskForecast(const RunState& state, ProgressOptions options);

  /// `unfinished` counts trials, and is nothing for a search with no end.
  std::vector<std::string> on_commit(const CheckpointCommitted& commit, const RunState& state,
                                     std::optional<std::uint64_t> unfinished);
  void on_finish(const TrialEntry& trial);

 private:
  void on_checkpoint(const CheckpointRecord& checkpoint);
  [[nodiscard]] double checkpoint_bytes() const;

  /// `saver` is the trial that has just saved. Until a trial finishes, it shows how many checkpoints one
  /// makes.
  [[nodiscard]] double bytes_to_come(const Settings& settings, const TrialEntry& saver,
                                     std::uint64_t trials_to_finish) const;
  [[nodiscard]] double checkpoints_per_trial(const Settings& settings, const TrialEntry& saver) const;

  ProgressOptions options_;
  bool has_warned_ = false;
  double bytes_ = 0;
  double checkpoints_ = 0;
  double finished_trials_ = 0;
  double checkpoints_of_finished_ = 0;
  std::unordered_set<TrialId> unfinished_savers_;
};

}  // namespace perdure
