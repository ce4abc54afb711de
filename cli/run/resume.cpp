#include <fmt/format.h>

#include <perdure/input_error.hpp>

#include "cli/queries/stored_run.hpp"
#include "cli/run/process_setup.hpp"
#include "cli/run/session_command.hpp"
#include "cli/run/source_files.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "messages/scheduling.hpp"

namespace perdure {
namespace {

void check_chosen_trials(const ResumeOptions& options) {
  if (options.trials.empty()) return;
  const StoredRun run(options.directory);
  const auto& trials = run.state().trials;
  for (const auto id : options.trials) {
    // One that is unfinished continues anyway, so repeating an interrupted command is no mistake.
    if (id < trials.size() &&
        (!has_succeeded(trials[id].record.state) || is_stopped_by_user(trials[id].record)))
      continue;
    const auto problem = id < trials.size()
                             ? fmt::format("it is {}, not errored", name_of(trials[id].record.state))
                             : "there is no such trial";
    throw InputError(fmt::format("--trial {}: {}. `{}` lists the trials.", id, problem,
                                 command_text("results", options.directory)));
  }
}

}  // namespace

int resume_search(const ResumeOptions& options) {
  prepare_process(signallers_of(options.session));
  locate_run(options.directory);
  RunDirectory directory(options.directory);
  if (directory.definition() == nullptr) {
    throw InputError(
        fmt::format("{0} holds no run: it ended before its first record. Start it again with: "
                    "perdure run FILE --dir {0}",
                    shell_quote(options.directory.string())));
  }
  check_chosen_trials(options);

  auto loaded = amend_definition(*directory.definition(), options.session.sets);
  auto& source = loaded.definition.source;
  source.file = find_experiment_file(source, directory.layout().root());
  return run_session(std::move(directory), std::move(loaded), resume_of(options.leftovers, options.trials),
                     options.session);
}

}  // namespace perdure
