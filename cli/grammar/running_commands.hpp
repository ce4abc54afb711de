#pragma once

#include "cli/agent/commands.hpp"
#include "cli/grammar/grammar.hpp"
#include "cli/init/commands.hpp"
#include "cli/run/commands.hpp"
#include "cli/steer/commands.hpp"

// The commands that start a search, and steer it.
namespace perdure {

inline void add_init(Grammar& grammar) {
  auto [flags, options] = grammar.add_command<InitOptions>(
      "init", "Write an experiment file and a trial to start from", write_starter);
  add_path(flags, "DIR", options.directory, "Where to write them (default: here)");
  flags.add_flag("--schema", options.schema_only, "Only print the experiment file's JSON Schema")
      ->excludes("DIR");
}

inline void add_run(Grammar& grammar) {
  auto [flags, options] = grammar.add_command<RunOptions>("run", "Run a search, or continue it", run_search);
  add_path(flags, "FILE", options.file, "The experiment file")->required();
  add_path(flags, "--dir", options.directory, "The run's directory (default: perdure-runs/NAME)");
  flags.add_flag("--new", options.new_sibling,
                 "If that directory exists, start afresh in a numbered sibling");
  add_leftover_flags(flags, options.leftovers);
  add_session_flags(flags, options.session);
}

inline void add_resume(Grammar& grammar) {
  auto [flags, options] = grammar.add_on_run<ResumeOptions>("resume", "Continue a search", resume_search);
  add_leftover_flags(flags, options.leftovers);
  flags.add_option("--trial", options.trials, "Retry only this trial, which errored or which you stopped")
      ->type_name("ID")
      ->check(whole_number())
      ->allow_extra_args(false);
  add_session_flags(flags, options.session);
}

inline void add_agent(Grammar& grammar) {
  auto [flags, options] =
      grammar.add_command<AgentOptions>("agent", "Lend this machine to a run that listens", run_agent);
  add_path(flags, "--join", options.join_file, "The run's join.json, or a copy of it")->required();
  add_cpus(flags, options.cpus);
  add_hardware_flags(flags, options.hardware);
  add_path(flags, "--work-dir", options.work_directory, "For copies of files (default: a temporary folder)");
  add_text(flags, "--name", options.name, "The node's name (default: Slurm's for it, or the host name)")
      ->type_name("NAME");
  add_text(flags, "--address", options.address,
           "By which other nodes reach this one (default: the one that the head sees)")
      ->type_name("HOST");
  flags.add_flag("--copy", options.copy, "Copy files, even if the run's directory can be seen");
  flags.add_flag("--no-wait", options.no_wait, "Do not wait for a join file that is missing at the start");
}

inline void add_wind_down(Grammar& grammar, const std::string& name, const std::string& summary,
                          int (*action)(const SteerOptions&)) {
  auto [flags, options] = grammar.add_on_run<SteerOptions>(name, summary, action);
  flags.add_option("ID", options.trials, "The trials (default: the whole run)")->check(whole_number());
  flags.add_flag("--now", options.now, "Do not wait for a checkpoint; work since the last one is lost");
  flags.add_flag("--wait", options.wait, "Return only when that has happened");
}

inline void add_retry(Grammar& grammar) {
  auto [flags, options] = grammar.add_on_run<SteerOptions>(
      "retry", "Continue trials of a live run that failed, or that you paused or stopped", retry_trials);
  flags.add_option("ID", options.trials, "The trials (default: all that failed or that you paused)")
      ->check(whole_number());
}

inline void add_running_commands(Grammar& grammar) {
  add_init(grammar);
  add_run(grammar);
  add_resume(grammar);
  add_agent(grammar);
  add_wind_down(grammar, "pause", "Pause trials of a live run, or all of it", pause_trials);
  add_wind_down(grammar, "stop", "Stop trials of a live run for good, or all of it", stop_trials);
  add_retry(grammar);
}

}  // namespace perdure
