#pragma once

#include <filesystem>

#include "host/run_lock.hpp"

namespace perdure {

/// Keeps sessions out while a run's files are changed. Throws InputError if one is under way.
RunLock lock_idle_run(const std::filesystem::path& directory_as_typed);

}  // namespace perdure
