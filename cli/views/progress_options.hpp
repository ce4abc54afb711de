#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

namespace perdure {

struct ProgressOptions {
  std::filesystem::path directory{};            // As the user typed it.
  std::function<std::uint64_t()> free_bytes{};  // On the run's file system. Must be cheap.
  bool in_a_job = false;                        // Of Slurm's.
  bool above_a_board = false;                   // Leaves out what the live view shows.
};

}  // namespace perdure
