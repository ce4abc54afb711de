// The command line's grammar. What each command does is in the folders beside this file.

#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>
#include <perdure/input_error.hpp>

#include "cli/agent/commands.hpp"
#include "cli/doctor/commands.hpp"
#include "cli/drill/commands.hpp"
#include "cli/exit_status.hpp"
#include "cli/flags.hpp"
#include "cli/init/commands.hpp"
#include "cli/queries/commands.hpp"
#include "cli/run/commands.hpp"
#include "cli/simulate/commands.hpp"
#include "cli/views/text.hpp"
#include "experiment_file/spelling.hpp"
#include "messages/codec.hpp"
#include "messages/seams.hpp"

namespace perdure {
namespace {

class Grammar {
 public:
  Grammar() {
    app_.set_version_flag("--version", "perdure " PERDURE_VERSION);
    app_.require_subcommand(0, 1);
    add_init();
    add_run();
    add_resume();
    add_agent();
    add_status();
    add_results();
    add_best();
    add_lineage();
    add_logs();
    add_query("events", "Print the journal as JSON lines", show_events);
    add_drill();
    add_simulate();
    add_doctor();
  }

  int execute(int argc, char** argv) {
    if (argc > 1 && argv[1][0] != '-') check_command(argv[1]);
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : exit_bad_input;
    }
    if (chosen_) return chosen_();
    std::cerr << app_.help();
    return exit_bad_input;
  }

 private:
  void check_command(const std::string& name) const {
    std::vector<std::string> names;
    for (const auto* command : app_.get_subcommands({})) names.push_back(command->get_name());
    if (std::ranges::find(names, name) != names.end()) return;
    throw InputError("this release has no command `" + name + "`. " + suggest_spelling(name, names));
  }

  template <class Options>
  struct Command {
    CLI::App& flags;
    Options& options;
  };

  template <class Options>
  Command<Options> add_command(const std::string& name, const std::string& summary,
                               const std::function<int(const Options&)>& action) {
    auto options = std::make_shared<Options>();
    auto* flags = app_.add_subcommand(name, summary);
    flags->callback([this, options, action] { chosen_ = [=] { return action(*options); }; });
    return {*flags, *options};
  }

  template <class Options>
  Command<Options> add_query(const std::string& name, const std::string& summary,
                             void (*show)(const Options&, std::ostream&)) {
    auto command = add_command<Options>(name, summary, [show](const Options& options) {
      show(options, std::cout);
      if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
      return 0;
    });
    add_path(command.flags, "DIR", command.options.directory, "The run's directory")->required();
    return command;
  }

  void add_init() {
    auto [flags, options] =
        add_command<InitOptions>("init", "Write an experiment file and a trial to start from", write_starter);
    add_path(flags, "DIR", options.directory, "Where to write them (default: here)");
    flags.add_flag("--schema", options.schema_only, "Only print the experiment file's JSON Schema")
        ->excludes("DIR");
  }

  void add_run() {
    auto [flags, options] = add_command<RunOptions>("run", "Run a search, or continue it", run_search);
    add_path(flags, "FILE", options.file, "The experiment file")->required();
    add_path(flags, "--dir", options.directory, "The run's directory (default: perdure-runs/NAME)");
    flags.add_flag("--new", options.new_sibling,
                   "If that directory exists, start afresh in a numbered sibling");
    add_leftover_flags(flags, options.leftovers);
    add_session_flags(flags, options.session);
  }

  void add_resume() {
    auto [flags, options] = add_command<ResumeOptions>("resume", "Continue a search", resume_search);
    add_path(flags, "DIR", options.directory, "The run's directory")->required();
    add_leftover_flags(flags, options.leftovers);
    flags.add_option("--trial", options.trials, "Of the errored trials, only this one")
        ->type_name("ID")
        ->check(whole_number())
        ->allow_extra_args(false);
    add_session_flags(flags, options.session);
  }

  void add_agent() {
    auto [flags, options] =
        add_command<AgentOptions>("agent", "Lend this machine to a run that listens", run_agent);
    add_path(flags, "--join", options.join_file, "The run's join.json, or a copy of it")->required();
    add_cpus(flags, options.cpus);
    add_hardware_flags(flags, options.hardware);
    add_path(flags, "--work-dir", options.work_directory,
             "For copies of files (default: a temporary folder)");
    add_text(flags, "--name", options.name, "The node's name (default: Slurm's for it, or the host name)")
        ->type_name("NAME");
    add_text(flags, "--address", options.address,
             "By which other nodes reach this one (default: the one that the head sees)")
        ->type_name("HOST");
    flags.add_flag("--copy", options.copy, "Copy files, even if the run's directory can be seen");
    flags.add_flag("--no-wait", options.no_wait, "Do not wait for a join file that is missing at the start");
  }

  void add_drill() {
    auto [flags, options] =
        add_command<DrillOptions>("drill", "Test that a program resumes correctly after a kill", run_drill);
    add_path(flags, "FILE", options.file, "The experiment file")->required();
    add_hardware_flags(flags, options.hardware);
    add_set(flags, options.sets);
    flags
        .add_option("--steps", options.steps,
                    "The most reports to compare (default: 6, or up to 100 if quick)")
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

  void add_doctor() {
    auto [flags, options] = add_command<DoctorOptions>(
        "doctor", "Show this machine's GPUs and memory, and test each card", run_doctor);
    flags.add_flag("--json", options.json, "Print JSON");
    add_path(flags, "--probe", options.probe, "The perdure-probe to run (default: the one beside perdure)");
    flags.add_option("--timeout", options.timeout_seconds, "Seconds to wait for each probe (default: 60)")
        ->check(whole_number(1, 3600));
  }

  void add_status() {
    auto [flags, options] = add_query("status", "Show the state of a run, live or not", show_status);
    flags.add_flag("--json", options.json, "Print JSON");
  }

  void add_results() {
    auto [flags, options] = add_query("results", "Print a row for each trial", show_results);
    auto* history = flags.add_flag("--history", options.history, "A row for each report");
    flags.add_flag("--logs", options.logs, "And for each point from trial.log")->needs(history);
    add_choice(
        flags, "--format", options.format,
        {{"table", ResultsFormat::table}, {"csv", ResultsFormat::csv}, {"jsonl", ResultsFormat::jsonl}},
        "Default: table");
  }

  void add_best() {
    auto [flags, options] = add_query("best", "Show the best trial and its best checkpoint", show_best);
    add_choice(flags, "--scope", options.scope, {{"last", BestScope::last}, {"all", BestScope::all}},
               "Rank trials by their last report (default), or by their best");
    flags.add_flag("--json", options.json, "Print JSON");
  }

  void add_lineage() {
    auto [flags, options] =
        add_query("lineage", "Show the schedule behind a trial's weights, and who cloned whom", show_lineage);
    flags.add_option("ID", options.trial, "The trial (default: the best)")->check(whole_number());
    flags.add_flag("--json", options.json, "Print JSON");
  }

  void add_logs() {
    auto [flags, options] = add_query("logs", "Print a trial's output", show_logs);
    options.terminal = isatty(STDOUT_FILENO) != 0;
    flags.add_option("ID", options.trial, "The trial")->required()->check(whole_number());
    flags.add_option("--attempt", options.attempt, "Only this attempt")->check(whole_number());
    flags.add_option("--rank", options.rank, "Of a data-parallel trial, this rank's instead of rank 0's")
        ->check(whole_number());
    flags.add_flag("-f,--follow", options.follow, "Keep printing while the trial runs");
  }

  void add_simulate() {
    auto [flags, options] = add_command<SimulateOptions>(
        "simulate", "Forecast a search on a modelled cluster, or test Perdure on generated ones",
        [](const SimulateOptions& given) {
          return given.file ? simulate_file(given) : simulate_seeds(given);
        });
    auto* file = add_path(flags, "FILE", options.file, "The experiment file");
    flags.add_option("--seed", options.seed, "The simulation's seed, or the first of --seeds (default: 0)")
        ->check(whole_number(0));
    flags.add_flag("--json", options.json, "Print JSON");

    const auto with_file = {
        flags.add_option("--nodes", options.nodes, "Machines (default: 1)")->check(whole_number(1, 10'000)),
        flags.add_option("--gpus", options.gpus, "Cards in each (default: resources.gpus)")
            ->check(whole_number(0, 1024)),
        flags.add_option("--cpus", options.cpus, "CPUs in each (default: 8, or what its trials need)")
            ->check(CLI::Range(0.0, 1e6).description("")),
        add_path(flags, "--model", options.model, "Trials' durations, memory and learning curves"),
        add_path(flags, "--faults", options.faults, "A plan of faults"),
        add_set(flags, options.sets)};
    for (auto* option : with_file) option->needs(file)->group("With FILE");

    const auto without_file = {
        flags
            .add_option("--seeds", options.seeds,
                        "How many generated searches to run, under generated faults")
            ->check(whole_number(1)),
        flags.add_option("--jobs", options.jobs, "Threads (default: one for each CPU)")
            ->check(whole_number(1, 1024)),
        flags.add_flag("--trace", options.trace, "Print everything that happens under one seed")};
    for (auto* option : without_file) option->excludes(file)->group("Without FILE");
  }

  CLI::App app_{"A crash-proof runtime for hyperparameter searches.", "perdure"};
  std::function<int()> chosen_;
};

/// A file opened later would take a closed descriptor's number, and the output meant for it.
void fill_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

int complain(std::string_view message, int status) {
  TerminalFilter filter;
  std::cout.flush();
  std::cerr << "perdure: " << filter.feed(message) << filter.finish() << '\n';
  return status;
}

}  // namespace
}  // namespace perdure

int main(int argc, char** argv) {
  using namespace perdure;
  fill_standard_descriptors();
  try {
    return Grammar().execute(argc, argv);
  } catch (const InputError& error) {
    return complain(error.what(), exit_bad_input);
  } catch (const StorageError& error) {
    return complain(error.what(), error.no_space() ? exit_interrupted : exit_internal_failure);
  } catch (const DecodeError& error) {
    return complain(std::string("the journal is damaged: ") + error.what(), exit_internal_failure);
  } catch (const std::exception& error) {
    return complain(error.what(), exit_internal_failure);
  }
}
