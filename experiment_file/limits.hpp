#pragma once

#include <cstddef>

// Bounds on an experiment file, far above real use, so that a wrong one is refused quickly.
namespace perdure::file_limits {

inline constexpr std::size_t bytes = 1U << 20U;
inline constexpr std::size_t depth = 32;
inline constexpr std::size_t keys_in_map = 1000;
/// With the keys that lead to it, as every value below it carries them all for its messages.
inline constexpr std::size_t key_bytes = 1024;

/// These two count an alias as all that it stands for.
inline constexpr std::size_t values = 100'000;
inline constexpr std::size_t text_bytes = 4 * bytes;

inline constexpr std::size_t parameters = 1000;
inline constexpr double grid_points = 1e12;
/// Combinations of the grid parameters that a `when` names; counting the trials visits each.
inline constexpr double deciding_grid_points = 1e4;

}  // namespace perdure::file_limits
