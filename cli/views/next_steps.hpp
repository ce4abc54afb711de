#pragma once

#include <filesystem>
#include <perdure/run_state.hpp>
#include <string>

// What to type to take a run further.
namespace perdure {

/// With the flags that bring back its agents.
std::string resume_command(const RunState& state, const std::filesystem::path& directory_as_typed);

/// The flag without which a run that has met its target or budget would end again at once; or empty.
std::string lifted_limit(const RunRecord& run);

/// The commands that take a run further, once it is no longer live.
std::string next_steps_paragraph(const RunState& state, const std::filesystem::path& directory_as_typed);

}  // namespace perdure
