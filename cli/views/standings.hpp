#pragma once

#include <array>
#include <optional>
#include <perdure/run_state.hpp>
#include <string>
#include <string_view>
#include <vector>

// How a run stands: its state, its counts, and who is ahead.
namespace perdure {

/// Whether it has done its job, so that a plain resume would find nothing to do.
inline bool run_has_finished(const RunRecord& run) {
  return run.ended && run.ending && is_final(run.ending->reason);
}

/// "running", "finished" or "interrupted".
std::string_view run_state_name(const RunRecord& run, bool live);

/// Why a run ends, as a clause: "the target was reached".
std::string ending_text(const Ending& ending);

class TrialCounts {
 public:
  TrialCounts() = default;
  explicit TrialCounts(const RunState& state);

  void add(TrialState state) { ++counts_.at(static_cast<std::size_t>(state)); }
  void remove(TrialState state) { --counts_.at(static_cast<std::size_t>(state)); }

  [[nodiscard]] std::uint64_t of(TrialState state) const {
    return counts_.at(static_cast<std::size_t>(state));
  }
  [[nodiscard]] std::uint64_t finished() const;

  /// "2 running, 7 completed"; states with no trial are left out.
  [[nodiscard]] std::string text() const;

 private:
  std::array<std::uint64_t, names_of(TrialState{}).size()> counts_{};
};

/// "12 of 50 trials: 2 running, 10 completed".
std::string counts_text(const RunState& state);

/// Whether it was stopped because it had gone as far as any trial may.
inline bool reached_its_limit(const TrialRecord& trial) {
  return trial.stop &&
         (trial.stop->reason == StopReason::threshold || trial.stop->reason == StopReason::max_t);
}

/// Whether the space gives every trial the same value under this dotted name.
bool is_constant(const Settings& settings, std::string_view name);

/// A trial with a score that can be ranked.
struct ScoredTrial {
  const TrialEntry* trial;
  double score;
};

/// At most `limit` trials, best first; ties go to the lower id.
std::vector<ScoredTrial> best_trials(const RunState& state, std::size_t limit);

/// A row of a table of trials.
struct ListedTrial {
  const TrialRecord* trial;
  const Json* params;

  /// Nothing unless these parameters earned it: a clone that has yet to report did so with others.
  [[nodiscard]] std::optional<double> score() const;
};

/// At most `limit`, with the parameters behind their scores.
std::vector<ListedTrial> list_best(const RunState& state, std::size_t limit);
/// The first `limit`, with the parameters that they run with.
std::vector<ListedTrial> list_running(const RunState& state, std::size_t limit);

}  // namespace perdure
