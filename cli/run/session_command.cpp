#include "cli/run/session_command.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <iostream>

#include "cli/exit_status.hpp"
#include "cli/queries/stored_run.hpp"
#include "cli/run/cockpit.hpp"
#include "cli/run/head.hpp"
#include "cli/run/local_session.hpp"
#include "cli/run/offered_machine.hpp"
#include "cli/run/real_faults.hpp"
#include "cli/run/source_files.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/progress.hpp"
#include "cli/views/summary.hpp"
#include "cli/views/text.hpp"
#include "experiment_file/fault_plan_file.hpp"
#include "host/process_launcher.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> opening_lines(const RunDirectory& directory, const LoadedDefinition& loaded) {
  std::vector<std::string> lines;
  const auto& next = loaded.definition;
  if (const auto* previous = directory.definition()) {
    lines.push_back(
        fmt::format("{} already holds this search; continuing it.", shell_quote(directory.typed().string())));
    for (const auto& change : check_changes(*previous, next)) lines.push_back("Changed " + change);
    for (const auto& file : changed_programs(previous->source, next.source)) {
      lines.push_back(
          fmt::format("Note: the program {} has changed since the last session.", shell_quote(file)));
    }
  }
  for (const auto& note : loaded.notes) lines.push_back("Note: " + note);
  return lines;
}

/// A copy of the run that other threads made or freed would otherwise stay beside the next.
void release_freed_memory() {
  ::malloc_trim(0);
}

std::uint64_t free_bytes_in(const fs::path& directory) {
  std::error_code unknown_reads_as_plenty;
  return fs::space(directory, unknown_reads_as_plenty).available;
}

/// `has_begun` says that the journal holds the search, so that there is something to resume.
int report_problem(const SessionEnd& end, const fs::path& directory, const std::string& flags,
                   bool has_begun) {
  const bool disk_full = end.reason == EndReason::disk_full;
  if (end.journal_is_damaged) {
    std::cerr << fmt::format("perdure: {}\nSee what can be saved with:\n  {} --repair\n",
                             printable(end.problem), command_text("verify", directory));
    return exit_internal_failure;
  }
  const auto next_step = has_begun
                             ? fmt::format("continue with:\n  {}{}", command_text("resume", directory), flags)
                             : "repeat the command.";
  std::cerr << fmt::format("perdure: {}\nNothing that was acknowledged is lost. {}, {}\n",
                           printable(end.problem),
                           disk_full ? "Once the disk has room" : "Once that is mended", next_step);
  return disk_full ? exit_interrupted : exit_internal_failure;
}

}  // namespace

Resume resume_of(const LeftoverOptions& options, const std::vector<TrialId>& only) {
  Resume resume{.only = {only.begin(), only.end()}, .skip_unfinished = options.skip_unfinished};
  if (options.errored || !only.empty()) resume.errored = Resume::Errored::retry;
  if (options.restart_errored) resume.errored = Resume::Errored::restart;
  return resume;
}

Signallers signallers_of(const SessionOptions& options) {
  return options.cluster.slurm ? Signallers::also_managers : Signallers::people;
}

FaultPlan requested_faults(const SessionOptions& options, const Settings& settings) {
  if (!options.faults) return {};
  return load_fault_plan(*options.faults, [&](const FaultRule& rule) { check_real_fault(rule, settings); });
}

int run_session(RunDirectory directory, LoadedDefinition loaded, Resume resume,
                const SessionOptions& options) {
  const auto& layout = directory.layout();
  describe_source(loaded.definition, layout.root());
  const auto flags = flags_to_resume_with(options);
  loaded.definition.source.cluster_flags = flags;
  auto lines = opening_lines(directory, loaded);
  const auto& settings = loaded.definition.settings;
  auto machine = machine_for_session(options, settings);
  for (const auto& note : machine.notes) lines.push_back("Note: " + note);
  auto plan = plan_cluster(options, settings, layout);
  auto* slurm = plan ? plan->slurm.get() : nullptr;
  const bool board = shows_a_board(options.display);
  ProgressLog progress(
      {directory.typed(), [&] { return free_bytes_in(layout.root()); }, slurm != nullptr, board});
  RealFaults faults(requested_faults(options, settings), layout);
  const auto keeper = find_keeper();

  auto lock = directory.claim_aloud(loaded.definition, std::cout);
  if (!lock) return exit_interrupted;
  release_freed_memory();
  std::optional<Head> head;
  if (plan) {
    head.emplace(*plan, layout, loaded.definition, machine, faults);
    std::ranges::copy(head->opening_lines(directory.typed()), std::back_inserter(lines));
  } else if (directory.definition() != nullptr) {
    if (const auto note = leave_agents_out(layout, machine)) lines.push_back("Note: " + *note);
  }
  for (const auto& line : lines) std::cout << printable(line) << '\n';

  Cockpit cockpit({layout, directory.typed(), options.display, board, settings.tensorboard},
                  head ? static_cast<Interposer&>(*head) : faults);
  bool has_begun = directory.definition() != nullptr;
  const LocalSetup setup{.layout = layout,
                         .keeper = keeper,
                         .out = std::cout,
                         .describe =
                             [&](auto events, const auto& state) {
                               has_begun = true;
                               return progress.on_commit(events, state);
                             },
                         .interposer = cockpit,
                         .on_signal =
                             [slurm](int number) {
                               if (slurm != nullptr) slurm->on_signal(number);
                             },
                         .signallers = signallers_of(options)};
  Session session{.definition = std::move(loaded.definition),
                  .resume = std::move(resume),
                  .accepts_agents = plan.has_value(),
                  .on_gpu_status = std::bind_front(&Cockpit::on_gpu_status, &cockpit)};
  const auto end = run_local_session(setup, std::move(machine), std::move(session), *lock);
  std::cout << faults.summary() << std::flush;
  if (!end.problem.empty()) return report_problem(end, directory.typed(), flags, has_begun);

  release_freed_memory();
  const StoredRun run(layout.root());
  std::cout << final_summary(run.state(), layout, directory.typed()) << std::flush;
  if (slurm != nullptr) {
    // The next job must find the run free, even if Slurm ends this process before it can let go.
    head.reset();
    lock.reset();
    slurm->requeue_if_due(run.state(), [](const std::string& line) {
      std::cout << printable(line) << '\n' << std::flush;
    });
  }
  return exit_status(run.state());
}

}  // namespace perdure
