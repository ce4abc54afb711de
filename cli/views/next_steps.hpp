#pragma once

#include <filesystem>
#include <perdure/run_state.hpp>
#include <string>
#include <string_view>

// What to type to look into a failure, or to take a run further.
namespace perdure {

inline bool keeps_every_checkpoint(const CheckpointPolicy& policy) {
  return !policy.num_to_keep && !policy.keep_trials && !policy.disk_budget;
}

inline constexpr std::string_view flags_to_keep_fewer =
    " --set checkpoints.num_to_keep=1 --set checkpoints.keep_trials=5";

/// In place of a command, for an embedded run.
inline constexpr std::string_view only_its_host_continues =
    "This run belongs to a host program, which alone can continue it.\n";

/// With the flags that bring back its agents.
std::string resume_command(const RunState& state, const std::filesystem::path& directory_as_typed);

/// For the output that tells how the attempt ended.
std::string logs_command(const std::filesystem::path& directory_as_typed, TrialId trial,
                         const AttemptRecord& attempt);

/// The flag without which a run that has met its target or budget would end again at once; or empty.
std::string lifted_limit(const RunRecord& run);

/// Empty, or ends with a newline.
std::string next_steps_paragraph(const RunState& state, bool running,
                                 const std::filesystem::path& directory_as_typed);

}  // namespace perdure
