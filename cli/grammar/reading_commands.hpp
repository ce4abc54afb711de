#pragma once

#include <unistd.h>

#include "cli/export/commands.hpp"
#include "cli/grammar/grammar.hpp"
#include "cli/queries/commands.hpp"
#include "cli/ui/commands.hpp"
#include "cli/watch/commands.hpp"

// The commands that read a run, and change nothing in it.
namespace perdure {

inline void add_status(Grammar& grammar) {
  auto [flags, options] = grammar.add_query("status", "Show the state of a run, live or not", show_status);
  flags.add_flag("--json", options.json, "Print JSON");
}

inline void add_watch(Grammar& grammar) {
  auto [flags, options] =
      grammar.add_on_run<WatchOptions>("watch", "Follow a live run from another terminal", watch_run);
  add_display_flags(flags, options.display);
}

inline void add_why(Grammar& grammar) {
  auto [flags, options] = grammar.add_query("why", "Tell a trial's story, and what would help it", show_why);
  flags.add_option("ID", options.trial, "The trial")->required()->check(whole_number());
  flags.add_flag("--json", options.json, "Print JSON");
}

inline void add_results(Grammar& grammar) {
  auto [flags, options] = grammar.add_query("results", "Print a row for each trial", show_results);
  auto* history = flags.add_flag("--history", options.history, "A row for each report");
  flags.add_flag("--logs", options.logs, "And for each point from trial.log")->needs(history);
  add_choice(flags, "--format", options.format,
             {{"table", ResultsFormat::table}, {"csv", ResultsFormat::csv}, {"jsonl", ResultsFormat::jsonl}},
             "Default: table");
}

inline void add_best(Grammar& grammar) {
  auto [flags, options] = grammar.add_query("best", "Show the best trial and its best checkpoint", show_best);
  add_choice(flags, "--scope", options.scope, {{"last", BestScope::last}, {"all", BestScope::all}},
             "Rank trials by their last report (default), or by their best");
  flags.add_flag("--json", options.json, "Print JSON");
}

inline void add_lineage(Grammar& grammar) {
  auto [flags, options] = grammar.add_query(
      "lineage", "Show the schedule behind a trial's weights, and who cloned whom", show_lineage);
  flags.add_option("ID", options.trial, "The trial (default: the best)")->check(whole_number());
  flags.add_flag("--json", options.json, "Print JSON");
}

inline void add_logs(Grammar& grammar) {
  auto [flags, options] = grammar.add_query("logs", "Print a trial's output", show_logs);
  options.terminal = isatty(STDOUT_FILENO) != 0;
  flags.add_option("ID", options.trial, "The trial")->required()->check(whole_number());
  flags.add_option("--attempt", options.attempt, "Only this attempt")->check(whole_number());
  flags.add_option("--rank", options.rank, "Of a data-parallel trial, this rank's instead of rank 0's")
      ->check(whole_number());
  flags.add_flag("-f,--follow", options.follow, "Keep printing while the trial runs");
}

inline void add_ui(Grammar& grammar) {
  auto [flags, options] =
      grammar.add_on_run<UiOptions>("ui", "Serve a page of charts on this machine", serve_ui);
  flags.add_option("--port", options.port, "On 127.0.0.1; 0 is any (default: 7373, or any if that is taken)")
      ->check(whole_number(0, UINT16_MAX));
}

inline void add_report(Grammar& grammar) {
  auto [flags, options] = grammar.add_query("report", "Write that page as one HTML file", write_report);
  add_path(flags, "--out", options.file, "The file (default: NAME.html)");
  flags.add_flag("--no-logs", options.no_logs, "Leave out the ends of the trials' logs");
}

inline void add_export(Grammar& grammar) {
  auto [flags, options] =
      grammar.add_query("export", "Write TensorBoard's event files, or Ray Tune's trial folders", export_run);
  add_choice(flags, "--to", options.kind,
             {{"tensorboard", ExportKind::tensorboard}, {"ray", ExportKind::ray}}, "Which")
      ->required();
  add_path(flags, "--out", options.folder, "The folder (default: NAME-tensorboard or NAME-ray)");
  flags.add_flag("--no-checkpoints", options.no_checkpoints, "Do not copy checkpoints into Ray's folders");
}

inline void add_reading_commands(Grammar& grammar) {
  add_status(grammar);
  add_watch(grammar);
  add_why(grammar);
  add_results(grammar);
  add_best(grammar);
  add_lineage(grammar);
  add_logs(grammar);
  grammar.add_query("events", "Print the journal as JSON lines", show_events);
  add_ui(grammar);
  add_report(grammar);
  add_export(grammar);
}

}  // namespace perdure
