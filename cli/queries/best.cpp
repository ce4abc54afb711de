#include <ostream>

#include "cli/queries/commands.hpp"
#include "cli/queries/stored_run.hpp"
#include "cli/views/json_views.hpp"
#include "cli/views/overview.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"

namespace perdure {
namespace {

void write_best(const StoredRun& run, const TrialEntry* trial, const Point* report,
                const BestOptions& options, std::ostream& out) {
  const auto& settings = run.state().definition.settings;
  if (options.json) {
    out << json_text(trial != nullptr ? best_json(*trial, report, settings, run.layout()) : Json()) << '\n';
  } else {
    out << (trial != nullptr ? best_paragraph(*trial, report, settings, run.layout(), options.directory)
                             : no_result_paragraph(run.state()));
  }
}

}  // namespace

void show_best(const BestOptions& options, std::ostream& out) {
  StoredRun run(options.directory);
  run.warn_of_lost_end();
  if (options.scope == BestScope::last) {
    const auto best = best_trials(run.state(), 1);
    write_best(run, best.empty() ? nullptr : best.front().trial, nullptr, options, out);
    return;
  }
  const auto history = run.read_history(ReportHistory::Keep::reports);
  const auto* report = history.best_report(run.state());
  write_best(run, report != nullptr ? &run.state().trials[report->trial] : nullptr, report, options, out);
}

}  // namespace perdure
