#include <iostream>
#include <perdure/input_error.hpp>
#include <set>

#include "cli/queries/stored_run.hpp"
#include "cli/upkeep/commands.hpp"
#include "cli/upkeep/idle_lock.hpp"
#include "cli/views/next_steps.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "experiment_file/experiment_file.hpp"
#include "messages/keys.hpp"
#include "policy/pruning.hpp"
#include "policy/session.hpp"
#include "storage/checkpoint_store.hpp"
#include "storage/files.hpp"
#include "storage/journal.hpp"
#include "storage/rocksdb_store.hpp"
#include "storage/strays.hpp"

namespace perdure {
namespace {

CheckpointPolicy policy_for(const Definition& definition, const std::vector<std::string>& sets) {
  if (sets.empty()) return definition.settings.checkpoints;
  if (is_embedded(definition))
    throw InputError(
        "--set needs the run of an experiment file. Change the rules in the program that started this one.");
  for (const auto& set : sets) {
    if (set.starts_with("checkpoints.") || set.starts_with("checkpoints=")) continue;
    throw InputError(
        fmt::format("--set {}: prune takes only `checkpoints` settings, such as checkpoints.keep_trials=3.",
                    printable(set)));
  }
  return amend_definition(definition, sets).definition.settings.checkpoints;
}

/// Also what a crash has left half written.
std::set<CheckpointId> find_unused(const RunLayout& layout, const RunState& state) {
  std::set<CheckpointId> unused;
  for (const auto& folder : {layout.staging(), layout.checkpoints()}) {
    for (const auto& path : list_directory(folder)) {
      if (const auto id = RunLayout::checkpoint_at(path); id && is_orphan(state, *id)) unused.insert(*id);
    }
  }
  return unused;
}

void journal_drops(const RunLayout& layout, RunState state, std::vector<Event> drops) {
  if (drops.empty()) return;
  const auto journal = make_rocksdb_store(layout.journal());
  journal->open();
  journal->write(record_events(state, drops), /*sync=*/true);
}

void carry_out(const RunLayout& layout, const RunState& before, const std::vector<Event>& drops,
               const std::set<CheckpointId>& unused) {
  const auto remove_files = [&] {
    const auto checkpoints = make_checkpoint_store(layout);
    for (const auto& id : unused) checkpoints->remove(id);
  };
  try {
    journal_drops(layout, before, drops);
    remove_files();
  } catch (const StorageError& error) {
    if (!error.no_space()) throw;
    // The other way round, as the room is needed. No trial depends on these, so a crash between does no harm.
    remove_files();
    journal_drops(layout, before, drops);
  }
}

}  // namespace

int prune_run(const PruneOptions& options) {
  // Before the lock, so that a run of a newer release is left untouched.
  const auto policy = policy_for(StoredRun(options.directory).state().definition, options.sets);
  const auto lock = options.dry_run ? std::nullopt : std::optional(lock_idle_run(options.directory));
  StoredRun run(options.directory);
  // As it is stored, since agents may still have the attempts that are open.
  const auto before = load_state(run.journal());
  if (const auto strays = find_strays(run.layout(), before); !strays.empty() && (lock || !run.live()))
    throw DamagedJournalError(describe_strays(run.layout(), strays));
  auto after = before;
  const auto drops = prune_checkpoints(policy, after);
  const auto unused = find_unused(run.layout(), after);
  if (!options.dry_run) carry_out(run.layout(), before, drops, unused);

  for (const auto& id : unused)
    std::cout << shell_quote(RunLayout(options.directory).checkpoint(id).native()) << '\n';
  const auto kept = checkpoint_bytes(after);
  std::cout << fmt::format("{} {} ({}), and {} {}.\n", options.dry_run ? "Would remove" : "Removed",
                           counted(unused.size(), "checkpoint"), bytes_text(checkpoint_bytes(before) - kept),
                           options.dry_run ? "keep" : "kept", bytes_text(kept));
  if (kept > policy.disk_budget.value_or(kept))
    std::cout
        << "That is over the budget, but is the best checkpoint, and those that trials need to continue.\n";
  if (keeps_every_checkpoint(policy)) {
    std::cout << "This run keeps every checkpoint. Give it a rule"
              << (is_embedded(before.definition)
                      ? " in the program that started it.\n"
                      : fmt::format(", as in:\n  {}{}\n", command_text("prune", options.directory),
                                    flags_to_keep_fewer));
  }
  return EXIT_SUCCESS;
}

}  // namespace perdure
