#include "storage/strays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "storage/files.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

void add_stray_trials_and_logs(std::vector<fs::path>& strays, const RunLayout& layout,
                               const RunState& state) {
  const auto add_if_there = [&](const fs::path& path) {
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
}

void add_stray_checkpoints(std::vector<fs::path>& strays, const RunLayout& layout, const RunState& state) {
  std::map<TrialId, std::vector<fs::path>> ahead_of_their_attempt;
  for (const auto& path : list_directory(layout.checkpoints())) {
    const auto id = RunLayout::checkpoint_at(path);
    if (!id || id->attempt == 0) continue;
    if (id->trial >= state.trials.size() || id->attempt > state.trials[id->trial].record.attempts.size()) {
      strays.push_back(path);
    } else if (id->sequence > state.trials[id->trial].record.attempts[id->attempt - 1].sequence) {
      ahead_of_their_attempt[id->trial].push_back(path);
    }
  }
  const auto is_gone = [&](const CheckpointRecord& kept) { return !path_exists(layout.checkpoint(kept.id)); };
  for (const auto& [trial, paths] : ahead_of_their_attempt) {
    // Power loss may take the report that led to one. But none is deleted for it before its commit is synced.
    if (paths.size() > 1 || std::ranges::any_of(state.trials[trial].checkpoints, is_gone))
      std::ranges::copy(paths, std::back_inserter(strays));
  }
}

}  // namespace

std::vector<fs::path> find_strays(const RunLayout& layout, const RunState& state) {
  std::vector<fs::path> strays;
  add_stray_trials_and_logs(strays, layout, state);
  add_stray_checkpoints(strays, layout, state);
  return strays;
}

std::string describe_strays(const RunLayout& layout, const std::vector<fs::path>& strays) {
  return fmt::format(
      "the journal knows nothing of {}{}, so it has lost its end, or is older than the files beside it",
      strays.front().lexically_relative(layout.root()).native(),
      strays.size() > 1 ? fmt::format(" and {} more", strays.size() - 1) : "");
}

fs::path free_place_for(const RunLayout& layout, const fs::path& path) {
  auto name = path.lexically_relative(path.parent_path() == layout.checkpoints() ? layout.checkpoints()
                                                                                 : layout.root())
                  .native();
  std::ranges::replace(name, '/', '-');
  auto place = layout.damaged() / name;
  for (int number = 2; path_exists(place); ++number)
    place = layout.damaged() / fmt::format("{}-{}", name, number);
  create_durable_directory(layout.damaged());
  return place;
}

fs::path set_aside_path(const RunLayout& layout, const fs::path& path) {
  auto place = free_place_for(layout, path);
  move_path(path, place);
  sync_directory(layout.damaged());
  return place;
}

}  // namespace perdure
