#include "storage/strays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "storage/files.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

void add_stray_trials(std::vector<fs::path>& strays, const RunLayout& layout, const RunState& state) {
  // Trials that were created but never started leave gaps, of about as many as run at once.
  constexpr TrialId longest_gap = 256;
  for (TrialId id = state.trials.size(), last = id; id < last + longest_gap; ++id) {
    if (!path_exists(layout.trial(id))) continue;
    strays.push_back(layout.trial(id));
    last = id;
  }
}

void add_stray_logs(std::vector<fs::path>& strays, const RunLayout& layout, const RunState& state) {
  for (const auto& [trial, checkpoints] : state.trials) {
    std::error_code absent;
    if (has_succeeded(trial.state) || !fs::is_directory(layout.trial(trial.id), absent)) continue;
    for (auto& path : list_directory(layout.trial(trial.id))) {
      if (RunLayout::attempt_at(path) > trial.attempts.size()) strays.push_back(std::move(path));
    }
  }
}

bool is_of_unknown_attempt(const RunState& state, const CheckpointId& id) {
  return id.trial >= state.trials.size() || id.attempt > state.trials[id.trial].record.attempts.size();
}

std::vector<CheckpointId> checkpoints_beyond(const RunLayout& layout, const RunState& state) {
  std::vector<CheckpointId> beyond;
  std::map<TrialId, std::vector<CheckpointId>> ahead_of_their_attempt;
  for (const auto& path : list_directory(layout.checkpoints())) {
    const auto id = RunLayout::checkpoint_at(path);
    if (!id || id->attempt == 0) continue;
    if (is_of_unknown_attempt(state, *id)) {
      beyond.push_back(*id);
    } else if (id->sequence > state.trials[id->trial].record.attempts[id->attempt - 1].sequence) {
      ahead_of_their_attempt[id->trial].push_back(*id);
    }
  }
  const auto is_gone = [&](const CheckpointRecord& kept) { return !path_exists(layout.checkpoint(kept.id)); };
  for (const auto& [trial, ids] : ahead_of_their_attempt) {
    // Power loss may take the report that led to one. But none is deleted for it before its commit is synced.
    if (ids.size() > 1 || std::ranges::any_of(state.trials[trial].checkpoints, is_gone))
      std::ranges::copy(ids, std::back_inserter(beyond));
  }
  return beyond;
}

void add_stray_checkpoints(std::vector<fs::path>& strays, const RunLayout& layout, const RunState& state) {
  const auto beyond = checkpoints_beyond(layout, state);
  if (beyond.empty()) return;
  // After a repair, a clone may hold the checkpoint of a trial that is lost.
  std::set<CheckpointId> held;
  for (const auto& trial : state.trials) {
    for (const auto& checkpoint : trial.checkpoints) held.insert(checkpoint.id);
  }
  for (const auto& id : beyond) {
    if (!held.contains(id)) strays.push_back(layout.checkpoint(id));
  }
}

/// A known attempt's may be ahead of the journal for good reasons: power loss, or an agent that works on.
void add_stray_saves(std::vector<fs::path>& strays, const RunLayout& layout, const RunState& state) {
  for (auto& path : list_directory(layout.staging())) {
    const auto id = RunLayout::checkpoint_at(path);
    if (id && is_of_unknown_attempt(state, *id)) strays.push_back(std::move(path));
  }
}

}  // namespace

std::vector<fs::path> find_strays(const RunLayout& layout, const RunState& state) {
  std::vector<fs::path> strays;
  add_stray_trials(strays, layout, state);
  add_stray_logs(strays, layout, state);
  add_stray_checkpoints(strays, layout, state);
  add_stray_saves(strays, layout, state);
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
