#pragma once

#include <filesystem>
#include <perdure/run_state.hpp>
#include <vector>

#include "messages/layout.hpp"

namespace perdure {

/// Trials' folders, logs and checkpoints of attempts that the journal has never heard of. Each was made only
/// after a sync, so the journal has lost its end, or is older than the files beside it. Throws StorageError.
std::vector<std::filesystem::path> find_strays(const RunLayout& layout, const RunState& state);

}  // namespace perdure
