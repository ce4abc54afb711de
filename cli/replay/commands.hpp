#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace perdure {

struct ReplayOptions {
  std::filesystem::path directory{};
  std::uint64_t trial = 0;
  std::optional<std::uint64_t> step{};
  bool fresh = false;
  /// In place of the trial's own, if not empty.
  std::vector<std::string> command{};
};

/// Returns the program's exit status. Throws as the queries do.
int replay_trial(const ReplayOptions& options);

}  // namespace perdure
