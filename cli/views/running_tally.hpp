#pragma once

#include <cstdint>
#include <optional>
#include <perdure/run_state.hpp>
#include <string>
#include <vector>

#include "cli/views/standings.hpp"

namespace perdure {

/// How a run stands after each event. The state that comes with a commit is ahead of all but its last.
class RunningTally {
 public:
  explicit RunningTally(const RunState& state);

  /// A trial that is not known yet is the next one.
  void move(TrialId trial, TrialState to);
  /// Notes a finished trial's score. True if it beats all before it.
  bool takes_the_lead(const TrialRecord& trial);

  [[nodiscard]] std::uint64_t running() const { return counts_.of(TrialState::running); }
  /// With those yet to be created. Nothing for a search with no end.
  [[nodiscard]] std::optional<std::uint64_t> unfinished() const;
  /// "2/3 done".
  [[nodiscard]] std::string text() const;

 private:
  Mode mode_;
  std::optional<std::uint64_t> planned_;
  std::vector<TrialState> states_;
  TrialCounts counts_;
  std::optional<double> best_score_;
};

}  // namespace perdure
