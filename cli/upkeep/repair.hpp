#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/upkeep/examination.hpp"

// For the holder of the run's lock. Nothing is deleted: what is taken out of use goes to `damaged`.
namespace perdure {

struct JournalRepair {
  std::filesystem::path original;
  /// For people.
  std::vector<std::string> unreadable;
  std::vector<std::string> losses;
};

/// Replaces the journal with one made from whatever can be read of it. Throws NewerFormatError, and
/// std::runtime_error if too little can.
JournalRepair rebuild_journal(const RunLayout& layout);

/// Checkpoints on disk that a rebuilt journal does not list, which the next session would delete.
std::vector<std::filesystem::path> find_unlisted_checkpoints(const RunLayout& layout, const RunState& state);

void give_up_damaged_checkpoints(const RunLayout& layout, RunHealth& health);

}  // namespace perdure
