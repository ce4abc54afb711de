#include "cli/upkeep/examination.hpp"

#include <map>

#include "messages/codec.hpp"
#include "messages/keys.hpp"
#include "storage/checkpoint_store.hpp"
#include "storage/journal.hpp"
#include "storage/rocksdb_store.hpp"
#include "storage/shared_store.hpp"
#include "storage/strays.hpp"

namespace perdure {
namespace {

std::optional<std::string> find_disagreement(const RunState& stored, const RunState& replayed) {
  if (stored.run.events != replayed.run.events)
    return fmt::format("it should hold {} events, and holds {}", stored.run.events, replayed.run.events);
  if (stored.trials.size() != replayed.trials.size())
    return fmt::format("its events tell of {} trials, and its records of {}", replayed.trials.size(),
                       stored.trials.size());
  for (const auto& entry : stored.trials) {
    if (!is_same_trial(entry, replayed.trials[entry.record.id]))
      return fmt::format("the record of trial {} is not what its events add up to", entry.record.id);
  }
  if (stored.run == replayed.run) return std::nullopt;
  return "the record of the run is not what its events add up to";
}

void examine_journal(const RunLayout& layout, RunHealth& health) {
  try {
    const auto journal = open_rocksdb_reader(layout.journal());
    health.state = load_state(*journal);
    RunState replayed;
    for_each_event(*journal, 0, [&](const Event& event) { apply(replayed, event); });
    health.journal_problem = find_disagreement(health.state, replayed);
  } catch (const DamagedJournalError& error) {
    health.journal_problem = error.what();
  } catch (const DecodeError& error) {
    health.journal_problem = error.what();
  } catch (const std::logic_error& contradiction) {
    health.journal_problem = contradiction.what();
  }
}

std::map<CheckpointId, DamagedCheckpoint> list_checkpoints(const RunState& state) {
  std::map<CheckpointId, DamagedCheckpoint> listed;
  for (const auto& [trial, checkpoints] : state.trials) {
    for (const auto& checkpoint : checkpoints)
      listed.try_emplace(checkpoint.id, DamagedCheckpoint{checkpoint, {}, {}})
          .first->second.holders.push_back(trial.id);
  }
  return listed;
}

/// A live session adds and removes files while they are being read.
void forgive_what_has_changed(const RunLayout& layout, RunHealth& health) {
  const auto journal = open_rocksdb_reader(layout.journal());
  const auto now = load_state(*journal);
  // It journals each change first.
  if (now.run.events == health.state.run.events) return;
  const auto listed = list_checkpoints(now);
  std::erase_if(health.damaged_checkpoints,
                [&](const auto& each) { return !listed.contains(each.checkpoint.id); });
  health.strays.clear();
}

}  // namespace

RunHealth examine_run(const RunLayout& layout) {
  RunHealth health;
  examine_journal(layout, health);
  if (health.journal_problem) return health;

  for (auto& [id, entry] : list_checkpoints(health.state)) {
    ++health.checkpoints;
    auto damage = find_checkpoint_damage(layout, entry.checkpoint);
    if (!damage) continue;
    entry.damage = std::move(*damage);
    health.damaged_checkpoints.push_back(std::move(entry));
  }
  const SharedStore shared(layout.shared(), {});
  for (const auto& object : health.state.definition.shared) {
    if (auto damage = shared.find_damage(object))
      health.damaged_objects.push_back({object.name, std::move(*damage)});
  }
  health.strays = find_strays(layout, health.state);
  if (!health.is_sound()) forgive_what_has_changed(layout, health);
  return health;
}

}  // namespace perdure
