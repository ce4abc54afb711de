#pragma once

#include <filesystem>
#include <perdure/run_state.hpp>
#include <string>

// What to type to look into a failure, or to take a run further.
namespace perdure {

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
