#pragma once

#include <filesystem>

#include "cli/queries/followed_run.hpp"

// Each brings one trial's folder in `destination` up to date, and throws FileError.
namespace perdure {

/// Expects the run's history to keep logged points.
void export_to_tensorboard(const FollowedRun& run, const TrialRecord& trial,
                           const std::filesystem::path& destination);

void export_to_ray(const FollowedRun& run, const TrialEntry& entry, const std::filesystem::path& destination,
                   bool with_checkpoints);

}  // namespace perdure
