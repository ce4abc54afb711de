#pragma once

#include <perdure/run_state.hpp>
#include <string>
#include <vector>

namespace perdure {

/// A program with no SDK that is told of its folder is taken to continue from what it has left there.
bool keeps_own_checkpoints(const Settings& settings);

/// Where a program that is told of `{trial_dir}` has left its files: by rank, a node, or "" for the run
/// directory. Empty if the trial may run anywhere.
std::vector<std::string> homes_of(const Settings& settings, const TrialRecord& trial);

/// The trial's next attempt, from its latest checkpoint.
AttemptStarted next_attempt(const Settings& settings, const TrialEntry& trial, std::vector<RankLease> ranks,
                            std::uint32_t session);

}  // namespace perdure
