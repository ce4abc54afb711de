#pragma once

#include <filesystem>
#include <perdure/run_state.hpp>
#include <string>
#include <vector>

#include "messages/layout.hpp"

// Files of a run that its journal cannot account for. All throw StorageError.
namespace perdure {

/// Trials' folders, logs and checkpoints from further on than the journal has got. Each was made only after a
/// sync, so the journal has lost its end, or is older than the files beside it.
std::vector<std::filesystem::path> find_strays(const RunLayout& layout, const RunState& state);

/// That finding in words. There is at least one.
std::string describe_strays(const RunLayout& layout, const std::vector<std::filesystem::path>& strays);

/// An unused name in `damaged` for something in the run.
std::filesystem::path free_place_for(const RunLayout& layout, const std::filesystem::path& path);

/// Moves it there, and returns where it is now. Needs the run's lock.
std::filesystem::path set_aside_path(const RunLayout& layout, const std::filesystem::path& path);

}  // namespace perdure
