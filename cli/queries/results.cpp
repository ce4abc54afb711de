#include "cli/views/results.hpp"

#include <perdure/input_error.hpp>

#include "cli/queries/commands.hpp"
#include "cli/queries/stored_run.hpp"

namespace perdure {

void show_results(const ResultsOptions& options, std::ostream& out) {
  if (options.logs && !options.history)
    throw InputError("--logs adds rows to the history; give --history too");
  StoredRun run(options.directory);
  run.warn_of_lost_end();
  const auto history =
      run.read_history(options.logs ? ReportHistory::Keep::reports_and_logs : ReportHistory::Keep::reports);
  if (options.format == ResultsFormat::jsonl) {
    const auto write = options.history ? write_history_lines : write_trial_lines;
    write(run.state(), history, out);
  } else {
    const auto write = options.history ? write_history_table : write_trial_table;
    write(run.state(), history,
          options.format == ResultsFormat::csv ? Table::Style::csv : Table::Style::aligned, out);
  }
}

}  // namespace perdure
