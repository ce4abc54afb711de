#pragma once

#include <cstdint>
#include <filesystem>

namespace perdure {

/// The machine's memory, or the tightest limit on this process's cgroup and the ancestors it can see if
/// that is less. 0 if neither can be read. `root` stands for "/", as in `own_cgroups`.
std::uint64_t allowed_memory(const std::filesystem::path& root = "/");

/// What is left of `allowed` after a reserve for the runtime and the system.
std::uint64_t memory_for_trials(std::uint64_t allowed);

/// The bytes that all trials may use together: `allowed_memory` less that reserve.
std::uint64_t usable_memory(const std::filesystem::path& root = "/");

}  // namespace perdure
