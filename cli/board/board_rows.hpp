#pragma once

#include "cli/board/board.hpp"

// The parts of the board. Each is built for at most `most` items, however large the run.
namespace perdure {

struct BoardSection {
  std::string title;
  /// Of which `rows` are the first.
  std::size_t items = 0;
  /// Goes above the rows, if not empty.
  StyledLine heading{};
  std::vector<StyledLine> rows{};
};

Tint tint_of(TrialState state);

BoardSection best_section(const Scene& scene, std::size_t most);
BoardSection running_section(const Scene& scene, std::size_t most);
BoardSection failures_section(const Scene& scene, std::size_t most);
BoardSection devices_section(const Scene& scene, std::size_t most, const Screen& screen);

/// "18.0 GiB of 24.0 GiB leased on 1 GPU"; empty if the run has none.
std::string gpu_totals_text(const Scene& scene);

}  // namespace perdure
