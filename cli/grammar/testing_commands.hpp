#pragma once

#include "cli/doctor/commands.hpp"
#include "cli/drill/commands.hpp"
#include "cli/grammar/grammar.hpp"
#include "cli/replay/commands.hpp"
#include "cli/simulate/commands.hpp"

// The commands that try out a program, a plan or a machine.
namespace perdure {

inline void add_replay(Grammar& grammar) {
  auto [flags, options] = grammar.add_on_run<ReplayOptions>(
      "replay", "Run one trial in the foreground from its checkpoint, changing nothing", replay_trial);
  flags.add_option("ID", options.trial, "The trial")->required()->check(whole_number());
  auto* step =
      flags.add_option("--step", options.step, "From the checkpoint of this step (default: the latest)")
          ->check(whole_number());
  flags.add_flag("--fresh", options.fresh, "From the start")->excludes(step);
  flags.footer("After `--`, a command to run in place of the trial's, such as: -- python3 -m pdb train.py");
  options.command = grammar.take_words_after_dashes("replay");
}

inline void add_drill(Grammar& grammar) {
  auto [flags, options] = grammar.add_command<DrillOptions>(
      "drill", "Test that a program resumes correctly after a kill", run_drill);
  add_path(flags, "FILE", options.file, "The experiment file")->required();
  add_hardware_flags(flags, options.hardware);
  add_set(flags, options.sets);
  flags
      .add_option("--steps", options.steps, "The most reports to compare (default: 6, or up to 100 if quick)")
      ->check(whole_number(2, 1'000'000));
  flags.add_option("--kills", options.kills, "How often to kill the program (default: 2)")
      ->check(whole_number(1, 1'000'000));
  flags.add_option("--tolerance", options.tolerance,
                   "The relative difference that counts as none (default: 1e-6)");
  flags.add_option("--ignore", options.ignored, "Do not compare this reported key")
      ->type_name("KEY")
      ->allow_extra_args(false);
  add_path(flags, "--dir", options.directory, "Keep the runs here (default: a temporary folder)");
  flags.add_flag("--json", options.json, "Print JSON");
}

inline void add_simulate(Grammar& grammar) {
  auto [flags, options] = grammar.add_command<SimulateOptions>(
      "simulate", "Forecast a search on a modelled cluster, or test Perdure on generated ones",
      [](const SimulateOptions& given) { return given.file ? simulate_file(given) : simulate_seeds(given); });
  auto* file = add_path(flags, "FILE", options.file, "The experiment file");
  flags.add_option("--seed", options.seed, "The simulation's seed, or the first of --seeds (default: 0)")
      ->check(whole_number());
  flags.add_flag("--json", options.json, "Print JSON");

  const auto with_file = {
      flags.add_option("--nodes", options.nodes, "Machines (default: 1)")->check(whole_number(1, 10'000)),
      flags.add_option("--gpus", options.gpus, "Cards in each (default: resources.gpus)")
          ->check(whole_number(0, 1024)),
      add_cpu_count(flags, options.cpus, "CPUs in each (default: 8, or what its trials need)"),
      add_path(flags, "--model", options.model, "Trials' durations, memory and learning curves"),
      add_path(flags, "--faults", options.faults, "A plan of faults"),
      add_set(flags, options.sets)};
  for (auto* option : with_file) option->needs(file)->group("With FILE");

  const auto without_file = {
      flags
          .add_option("--seeds", options.seeds, "How many generated searches to run, under generated faults")
          ->check(whole_number(1)),
      flags.add_option("--jobs", options.jobs, "Threads (default: one for each CPU)")
          ->check(whole_number(1, 1024)),
      flags.add_flag("--trace", options.trace, "Print everything that happens under one seed")};
  for (auto* option : without_file) option->excludes(file)->group("Without FILE");
}

inline void add_doctor(Grammar& grammar) {
  auto [flags, options] = grammar.add_command<DoctorOptions>(
      "doctor", "Show this machine's GPUs and memory, and test each card", run_doctor);
  flags.add_flag("--json", options.json, "Print JSON");
  add_path(flags, "--probe", options.probe, "The perdure-probe to run (default: the one beside perdure)");
  flags.add_option("--timeout", options.timeout_seconds, "Seconds to wait for each probe (default: 60)")
      ->check(whole_number(1, 3600));
}

inline void add_testing_commands(Grammar& grammar) {
  add_replay(grammar);
  add_drill(grammar);
  add_simulate(grammar);
  add_doctor(grammar);
}

}  // namespace perdure
