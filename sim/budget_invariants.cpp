#include <perdure/lineage.hpp>

#include "messages/ranking.hpp"
#include "policy/retention.hpp"
#include "sim/invariants.hpp"

namespace perdure::sim {
namespace {

std::uint64_t total_of(const std::map<CheckpointId, std::uint64_t>& sizes) {
  std::uint64_t bytes = 0;
  for (const auto& [id, size] : sizes) bytes += size;
  return bytes;
}

}  // namespace

void Invariants::check_drop_for_budget(const CheckpointDropped& drop) {
  const auto& settings = state_.definition.settings;
  const auto& policy = settings.checkpoints;
  const auto& [trial, checkpoints] = state_.trials.at(drop.trial);
  const auto name = RunLayout::name(drop.checkpoint);
  const auto dropped = std::ranges::find(checkpoints, drop.checkpoint, &CheckpointRecord::id);
  if (dropped == checkpoints.end()) return require(false, "the budget took {}, which was gone", name);
  require(has_run_its_course(settings, trial) || dropped + 1 != checkpoints.end(),
          "the budget took {}, which trial {} needs to continue", name, trial.id);

  const auto score = checkpoint_score(*dropped, policy.score_attribute);
  const auto has_one_as_good = [&](const TrialEntry& entry) {
    return std::ranges::any_of(entry.checkpoints, [&](const CheckpointRecord& other) {
      return other.id != drop.checkpoint &&
             !is_better(policy.score_order, score, checkpoint_score(other, policy.score_attribute));
    });
  };
  require(!is_ranked(score) || std::ranges::any_of(state_.trials, has_one_as_good),
          "the budget took {}, the best checkpoint", name);
}

void Invariants::check_room_for(const TrialCreated& created) {
  const auto& settings = state_.definition.settings;
  // Only a decision that went by this very state can be held to it.
  if (!settings.checkpoints.disk_budget || created.added || created.read_position != state_.run.events)
    return;
  std::map<CheckpointId, std::uint64_t> needed;
  for (const auto& [trial, checkpoints] : state_.trials) {
    if (!checkpoints.empty() && !has_run_its_course(settings, trial))
      needed[checkpoints.back().id] = checkpoints.back().content.bytes;
  }
  require(total_of(needed) < *settings.checkpoints.disk_budget,
          "trial {} was created while the checkpoints of unfinished trials filled the budget", created.trial);
}

/// Only the last checkpoint and the source of each trial that may continue can break it, and three best ones.
void Invariants::check_disk_budget() {
  const auto& settings = state_.definition.settings;
  if (!settings.checkpoints.disk_budget) return;
  std::map<CheckpointId, std::uint64_t> held;
  std::size_t excused = 3;
  for (const auto& [trial, checkpoints] : state_.trials) {
    for (const auto& checkpoint : checkpoints) held[checkpoint.id] = checkpoint.content.bytes;
    if (!has_run_its_course(settings, trial)) excused += std::min<std::size_t>(checkpoints.size(), 2);
  }
  const auto bytes = total_of(held);
  require(bytes <= *settings.checkpoints.disk_budget || held.size() <= excused,
          "{} checkpoints take {} bytes, over the budget", held.size(), bytes);
}

}  // namespace perdure::sim
