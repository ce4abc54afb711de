#include <fmt/format.h>

#include <perdure/lineage.hpp>

#include "cli/board/board_rows.hpp"
#include "cli/views/node_text.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/time_left.hpp"

namespace perdure {

std::string tally_line(const Scene& scene) {
  constexpr std::size_t longest_params = 120;
  const auto& state = scene.state;
  auto line = headway_text(headway_of(state, scene.now));
  if (!state.trials.empty()) line += ": " + TrialCounts(state).text();
  for (const auto& [entry, score] : best_trials(state, 1)) {
    const auto params = pairs_text(reported_params(entry->record), longest_params);
    line += fmt::format("; best {} (trial {}{}{})", score_text(state.definition.settings.metric, score),
                        entry->record.id, params.empty() ? "" : ": ", params);
  }
  if (const auto gpus = gpu_totals_text(scene); !gpus.empty()) line += "; " + gpus;
  if (!state.nodes.empty()) line += "; " + node_counts_text(state, /*running=*/true);
  return line;
}

}  // namespace perdure
