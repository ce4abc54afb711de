#pragma once

#include <filesystem>
#include <map>
#include <perdure/run_state.hpp>
#include <perdure/schema/gpus.hpp>
#include <string>
#include <vector>

#include "cli/board/styled_line.hpp"

// The live view of a run, and the line that stands for it in a log. Neither does any input or output.
namespace perdure {

/// By node and UUID. Only the process that runs the search has them; others go by the journalled leases.
using GpuStatuses = std::map<std::pair<std::string, std::string>, GpuStatus>;

struct Scene {
  const RunState& state;
  const GpuStatuses& gpus;
  Time now;
  const std::filesystem::path& directory_as_typed;
};

/// Fewer lines than the screen has rows, each narrower than the screen.
std::vector<std::string> draw_board(const Scene& scene, const Screen& screen);

/// "12/50 done, about 3m 5s left: 2 running, 12 completed; best loss 0.3 (trial 4: lr=0.01)".
std::string tally_line(const Scene& scene);

}  // namespace perdure
