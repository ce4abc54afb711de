#include "storage/strays.hpp"

#include "storage/files.hpp"

namespace perdure {

std::vector<std::filesystem::path> find_strays(const RunLayout& layout, const RunState& state) {
  std::vector<std::filesystem::path> strays;
  const auto add_if_there = [&](const std::filesystem::path& path) {
    const bool is_there = path_exists(path);
    if (is_there) strays.push_back(path);
    return is_there;
  };
  // Trials that were created but never started leave gaps, of about as many as run at once.
  constexpr TrialId longest_gap = 256;
  for (TrialId id = state.trials.size(), last = id; id < last + longest_gap; ++id) {
    if (add_if_there(layout.trial(id))) last = id;
  }
  for (const auto& [trial, checkpoints] : state.trials) {
    if (has_succeeded(trial.state)) continue;
    auto attempt = static_cast<std::uint32_t>(trial.attempts.size() + 1);
    while (add_if_there(layout.log({.trial = trial.id, .attempt = attempt}))) ++attempt;
  }
  // Stray checkpoints come only with those, and a large run's are slow to list.
  if (strays.empty()) return strays;
  for (const auto& path : list_directory(layout.checkpoints())) {
    const auto id = RunLayout::checkpoint_at(path);
    if (id &&
        (id->trial >= state.trials.size() || id->attempt > state.trials[id->trial].record.attempts.size()))
      strays.push_back(path);
  }
  return strays;
}

}  // namespace perdure
