#include "policy/retention.hpp"

#include <algorithm>
#include <perdure/lineage.hpp>
#include <ranges>

#include "messages/json.hpp"
#include "messages/keys.hpp"
#include "messages/ranking.hpp"
#include "messages/scheduling.hpp"
#include "policy/verdict.hpp"

namespace perdure {
namespace {

bool holds(const TrialEntry& trial, const CheckpointId& id) {
  return std::ranges::find(trial.checkpoints, id, &CheckpointRecord::id) != trial.checkpoints.end();
}

}  // namespace

std::optional<double> checkpoint_score(const CheckpointRecord& checkpoint, std::string_view attribute) {
  if (attribute.empty()) return std::nullopt;
  if (attribute == step_key) return static_cast<double>(checkpoint.step);
  return find_number(checkpoint.metrics, attribute);
}

std::optional<ScoredCheckpoint> best_checkpoint(const TrialEntry& trial, const CheckpointPolicy& policy) {
  std::optional<ScoredCheckpoint> best;
  for (const auto& checkpoint : trial.checkpoints) {
    if (is_borrowed(trial.record, checkpoint.id)) continue;
    const auto score = checkpoint_score(checkpoint, policy.score_attribute);
    if (!best || !is_better(policy.score_order, best->score, score)) best = {&checkpoint, score};
  }
  return best;
}

std::vector<CheckpointDropped> surplus_checkpoints(const CheckpointPolicy& policy, const TrialEntry& trial) {
  if (!policy.num_to_keep || trial.checkpoints.size() <= *policy.num_to_keep) return {};

  struct Ranked {
    CheckpointId id;
    std::optional<double> score;
  };
  std::vector<Ranked> ranked;
  ranked.reserve(trial.checkpoints.size());
  for (const auto& checkpoint : std::views::reverse(trial.checkpoints)) {
    ranked.push_back({checkpoint.id, checkpoint_score(checkpoint, policy.score_attribute)});
  }
  // Stable, so that ties favour the newer.
  std::ranges::stable_sort(ranked, [&](const Ranked& a, const Ranked& b) {
    return is_better(policy.score_order, a.score, b.score);
  });

  const auto& record = trial.record;
  const auto in_use = record.state == TrialState::running ? record.attempts.back().source : std::nullopt;
  std::vector<CheckpointDropped> drops;
  for (auto place = *policy.num_to_keep; place < ranked.size(); ++place) {
    const auto& id = ranked[place].id;
    if (id != trial.checkpoints.back().id && id != in_use)
      drops.push_back({record.id, id, DropReason::num_to_keep});
  }
  return drops;
}

std::vector<CheckpointDropped> drop_all(const TrialEntry& trial, DropReason reason) {
  std::vector<CheckpointDropped> drops;
  drops.reserve(trial.checkpoints.size());
  for (const auto& checkpoint : trial.checkpoints) drops.push_back({trial.record.id, checkpoint.id, reason});
  return drops;
}

bool is_orphan(const RunState& state, const CheckpointId& id) {
  // One that this journal never asked for is not ours to delete.
  if (id.trial >= state.trials.size()) return false;
  const auto& trial = state.trials[id.trial];
  if (id.attempt > trial.record.attempts.size() || id == awaited_checkpoint(trial.record)) return false;
  const auto claims = [&](const TrialEntry& entry) {
    // One that was given up as missing may come back with its disk, and be the user's best.
    return holds(entry, id) || std::ranges::any_of(entry.record.attempts, [&](const AttemptRecord& attempt) {
             return attempt.ranks.empty() && attempt.source == id;
           });
  };
  return !claims(trial) && !(state.run.shares_checkpoints && std::ranges::any_of(state.trials, claims));
}

bool clones_dropped_checkpoint(const RunState& state, const Event& event) {
  const auto* woken = std::get_if<TrialWoken>(&event.body);
  if (woken == nullptr || !woken->clone) return false;
  const auto& id = woken->clone->checkpoint.id;
  return std::ranges::none_of(state.trials, [&](const TrialEntry& entry) { return holds(entry, id); });
}

bool has_run_its_course(const Settings& settings, const TrialRecord& trial) {
  if (trial.state != TrialState::stopped) return trial.state == TrialState::completed;
  if (is_stopped_by_user(trial)) return false;
  return !stopped_with_the_run(trial) || reaches_target(settings, trial.score);
}

std::vector<CheckpointDropped> KeptTrials::admit(const TrialEntry& trial) {
  const auto limit = settings_.checkpoints.keep_trials;
  if (!limit || !has_run_its_course(settings_, trial.record) || trial.checkpoints.empty()) return {};
  if (std::ranges::find(best_first_, trial.record.id, &Kept::id) != best_first_.end()) return {};

  Kept newcomer{trial.record.id, trial.record.score, drop_all(trial, DropReason::keep_trials)};
  const auto place = std::ranges::find_if(best_first_, [&](const Kept& other) {
    if (is_better(settings_.mode, newcomer.score, other.score)) return true;
    return !is_better(settings_.mode, other.score, newcomer.score) && newcomer.id < other.id;
  });
  best_first_.insert(place, std::move(newcomer));
  if (best_first_.size() <= *limit) return {};
  auto drops = std::move(best_first_.back().checkpoints);
  best_first_.pop_back();
  return drops;
}

void KeptTrials::withdraw(TrialId trial) {
  std::erase_if(best_first_, [&](const Kept& kept) { return kept.id == trial; });
}

}  // namespace perdure
