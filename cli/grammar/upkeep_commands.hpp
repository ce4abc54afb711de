#pragma once

#include "cli/grammar/grammar.hpp"
#include "cli/upkeep/commands.hpp"

// The commands that look after a run's files.
namespace perdure {

inline void add_verify(Grammar& grammar) {
  auto [flags, options] =
      grammar.add_on_run<VerifyOptions>("verify", "Check a run's journal and checkpoints", verify_run);
  flags.add_flag("--repair", options.repair, "Save what can be saved, and keep the original");
}

inline void add_prune(Grammar& grammar) {
  auto [flags, options] =
      grammar.add_on_run<PruneOptions>("prune", "Remove the checkpoints that a run need not keep", prune_run);
  flags.add_flag("--dry-run", options.dry_run, "Only list them");
  add_set(flags, options.sets)->description("A rule for this once, such as checkpoints.keep_trials=3");
}

inline void add_upkeep_commands(Grammar& grammar) {
  add_verify(grammar);
  add_prune(grammar);
}

}  // namespace perdure
