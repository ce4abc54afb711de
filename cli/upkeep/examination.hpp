#pragma once

#include <filesystem>
#include <perdure/run_state.hpp>
#include <string>
#include <vector>

#include "messages/layout.hpp"

namespace perdure {

struct DamagedCheckpoint {
  CheckpointRecord checkpoint;
  std::vector<TrialId> holders;
  std::string damage;
};

/// What reading all of a run's files has shown.
struct RunHealth {
  /// If there is one, nothing else has been looked at.
  std::optional<std::string> journal_problem{};
  RunState state{};
  std::size_t checkpoints = 0;
  std::vector<DamagedCheckpoint> damaged_checkpoints{};
  /// Each name, and what is wrong with it.
  std::vector<Variable> damaged_objects{};
  std::vector<std::filesystem::path> strays{};

  [[nodiscard]] bool is_sound() const {
    return !journal_problem && damaged_checkpoints.empty() && damaged_objects.empty() && strays.empty();
  }
};

/// Changes nothing, and works beside a live session. Throws NewerFormatError, and StorageError for what it is
/// not allowed to read.
RunHealth examine_run(const RunLayout& layout);

}  // namespace perdure
