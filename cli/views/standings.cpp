#include "cli/views/standings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <perdure/lineage.hpp>

#include "cli/views/phrases.hpp"
#include "messages/ranking.hpp"
#include "search/factory.hpp"
#include "search/space.hpp"

namespace perdure {

std::string_view run_state_name(const RunRecord& run, bool live) {
  if (!run.ended) return live ? "running" : "interrupted";
  return run_has_finished(run) ? "finished" : "interrupted";
}

std::string ending_text(const Ending& ending) {
  const auto culprit = ending.trials.empty() ? "a trial" : fmt::format("trial {}", ending.trials.front());
  switch (ending.reason) {
    case EndReason::exhausted:
      return "no trial is left to run";
    case EndReason::target:
      return "the target was reached";
    case EndReason::time_budget:
      return "the time budget is spent";
    case EndReason::interrupted:
      return "it was asked to stop";
    case EndReason::paused:
      return ending.trials.empty() ? "it was paused" : "only paused trials are left";
    case EndReason::stopped:
      return "it was stopped for good";
    case EndReason::disk_full:
      return "the disk is full";
    case EndReason::disk_budget:
      return "the checkpoints that have to stay leave no room in checkpoints.disk_budget for a new trial";
    case EndReason::fail_fast:
      return fmt::format("{} errored, and fail_fast is set", culprit);
    case EndReason::startup_failures:
      return "the first trials all failed before any report";
    case EndReason::no_device:
      return "too few working GPUs are left";
    case EndReason::cannot_save:
      return fmt::format(
          "{} offered no checkpoint, and the scheduler needs them to pause and continue trials", culprit);
  }
  return {};
}

TrialCounts::TrialCounts(const RunState& state) {
  for (const auto& trial : state.trials) add(trial.record.state);
}

std::uint64_t TrialCounts::finished() const {
  std::uint64_t total = 0;
  for (std::size_t index = 0; index < counts_.size(); ++index) {
    if (is_finished(static_cast<TrialState>(index))) total += counts_[index];
  }
  return total;
}

std::string TrialCounts::text() const {
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < counts_.size(); ++index) {
    if (counts_[index] == 0) continue;
    parts.push_back(fmt::format("{} {}", counts_[index], name_of(static_cast<TrialState>(index))));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string counts_text(const RunState& state) {
  const auto created = state.trials.size();
  const auto planned = planned_trials(state.definition.settings).value_or(0);
  const auto total = planned > created ? fmt::format("{} of {}", created, counted(planned, "trial"))
                                       : counted(created, "trial");
  return created == 0 ? total : fmt::format("{}: {}", total, TrialCounts(state).text());
}

bool is_constant(const Settings& settings, std::string_view name) {
  const auto has_name = [&](const Parameter& each) { return dotted(each.path) == name; };
  const auto* pbt = std::get_if<Pbt>(&settings.scheduler);
  if (pbt != nullptr && std::ranges::any_of(pbt->hyperparam_mutations, has_name)) return false;
  const auto found = std::ranges::find_if(settings.space, has_name);
  return found != settings.space.end() && found->distribution == Distribution::constant &&
         found->when.empty();
}

std::vector<ScoredTrial> best_trials(const RunState& state, std::size_t limit) {
  std::vector<ScoredTrial> standings;
  for (const auto& trial : state.trials) {
    const auto& score = trial.record.score;
    if (score && is_ranked(score)) standings.push_back({&trial, *score});
  }
  const auto last = standings.begin() + static_cast<std::ptrdiff_t>(std::min(limit, standings.size()));
  std::ranges::partial_sort(standings, last,
                            [mode = state.definition.settings.mode](const auto& a, const auto& b) {
                              return a.score == b.score ? a.trial->record.id < b.trial->record.id
                                                        : is_better(mode, a.score, b.score);
                            });
  standings.erase(last, standings.end());
  return standings;
}

std::optional<double> ListedTrial::score() const {
  return trial->score && *params == reported_params(*trial) ? trial->score : std::nullopt;
}

std::vector<ListedTrial> list_best(const RunState& state, std::size_t limit) {
  std::vector<ListedTrial> best;
  for (const auto& [entry, score] : best_trials(state, limit))
    best.push_back({&entry->record, &reported_params(entry->record)});
  return best;
}

std::vector<ListedTrial> list_running(const RunState& state, std::size_t limit) {
  std::vector<ListedTrial> running;
  for (const auto& [trial, checkpoints] : state.trials) {
    if (running.size() == limit) break;
    if (trial.state == TrialState::running) running.push_back({&trial, &trial.params});
  }
  return running;
}

}  // namespace perdure
