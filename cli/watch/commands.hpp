#pragma once

#include <cstdint>
#include <filesystem>

namespace perdure {

enum class DisplayKind : std::uint8_t { automatic, plain, live };

/// `--progress` and `--progress-interval`.
struct DisplayOptions {
  DisplayKind kind = DisplayKind::automatic;
  double interval_seconds = 30;
};

struct WatchOptions {
  std::filesystem::path directory{};
  DisplayOptions display{};
};

/// Shows a run's progress until its session ends. Throws as the queries do.
int watch_run(const WatchOptions& options);

}  // namespace perdure
