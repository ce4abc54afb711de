#include "cluster/files/expectations.hpp"

#include "cluster/files/frame.hpp"
#include "policy/verdict.hpp"

namespace perdure::cluster {

void Expectations::on_commit(std::span<const Event> events, const RunState& state) {
  const std::scoped_lock lock(mutex_);
  ranks_.resize(state.trials.size());
  if (!std::exchange(has_journal_, true)) {
    for (const auto& trial : state.trials) note(trial.record);
  }
  for (const auto& event : events) {
    if (const auto id = trial_of(event)) note(state.trials.at(*id).record);
  }
}

void Expectations::require_journal() const {
  const std::scoped_lock lock(mutex_);
  if (!has_journal_) throw TransferRefused(FileObstacle::later, "the head is still reading its journal");
}

bool Expectations::awaits(const CheckpointId& id) const {
  const std::scoped_lock lock(mutex_);
  const auto save = saves_.find(id.trial);
  return save != saves_.end() && save->second.id == id;
}

bool Expectations::awaits(const UploadPlace& place, const std::string& node) const {
  const std::scoped_lock lock(mutex_);
  const auto save = saves_.find(place.checkpoint.trial);
  if (save == saves_.end() || save->second.id != place.checkpoint) return false;
  const auto rank = place.rank.value_or(0);
  return rank < save->second.nodes.size() && save->second.nodes[rank] == node;
}

bool Expectations::has_started(const AttemptKey& key) const {
  const std::scoped_lock lock(mutex_);
  return key.trial < ranks_.size() && key.attempt >= 1 && key.attempt <= ranks_[key.trial].size() &&
         key.rank < ranks_[key.trial][key.attempt - 1];
}

void Expectations::note(const TrialRecord& trial) {
  auto& ranks = ranks_.at(trial.id);
  while (ranks.size() < trial.attempts.size()) ranks.push_back(trial.attempts[ranks.size()].ranks.size());
  saves_.erase(trial.id);
  const auto awaited = awaited_checkpoint(trial);
  if (!awaited) return;
  auto& save = saves_[trial.id] = {.id = *awaited, .nodes = {}};
  for (const auto& lease : trial.attempts.back().ranks) save.nodes.push_back(lease.node);
}

}  // namespace perdure::cluster
