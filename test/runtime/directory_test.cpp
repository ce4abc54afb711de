#include <sys/wait.h>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <cmath>
#include <cstdlib>

#include "search/quoting.hpp"
#include "test/runtime/fixtures.hpp"

namespace perdure::test {
namespace {

struct HostAndCommand : Host {
  Experiment in_process{.settings = grid_of("[1, 2]"), .trial = summing(2)};

  /// What `perdure ARGUMENTS` prints, and then "exit N".
  [[nodiscard]] std::string command(const std::string& arguments) const {
    const auto line = fmt::format("cd {} && {} {} >printed 2>&1", shell_words({temp.path()}),
                                  shell_words({PERDURE_COMMAND}), arguments);
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor): as a user would.
    return fmt::format("{}exit {}", read_file(temp.path() / "printed"), WEXITSTATUS(status));
  }

  [[nodiscard]] std::string refusal_to_start(Experiment experiment, LocalRunOptions chosen) const {
    return refusal_of([&] { LocalRun(*system, std::move(experiment), std::move(chosen)).start(); });
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(directories, HostAndCommand)

BOOST_AUTO_TEST_CASE(the_command_line_reads_the_run_but_does_not_continue_it) {
  LocalRun run(*system, in_process, options());
  BOOST_TEST(run_to_end(run) == "exhausted");
  for (const std::string query : {"status run", "results run", "best run", "events run", "logs run 0"})
    BOOST_TEST(mentions(command(query), "exit 0"));
  BOOST_TEST(mentions(command("best run --json"), R"("sum":4)"));

  write_file(temp.path() / "experiment.yaml", "{command: 'true', metric: sum, mode: max}");
  for (const std::string order : {"resume run", "run experiment.yaml --dir run"}) {
    const auto printed = command(order);
    BOOST_TEST(mentions(printed, "Run that program again"));
    BOOST_TEST(mentions(printed, "exit 2"));
  }
}

BOOST_AUTO_TEST_CASE(shared_objects_are_stored_from_the_working_directory) {
  in_process.settings.shared = {{"net", "model.bin"}};
  BOOST_TEST(mentions(refusal_to_start(in_process, options()), "model.bin does not exist"));
  BOOST_TEST(!exists(options().directory));

  write_file(temp.path() / "model.bin", "weights");
  LocalRun run(*system, in_process, options());
  BOOST_TEST(run_to_end(run) == "exhausted");
  std::filesystem::remove(temp.path() / "model.bin");
  BOOST_TEST(run_to_end(run) == "exhausted");
  BOOST_TEST(read_file(options().directory / "shared" / run.state().definition.shared.at(0).location) ==
             "weights");
}

BOOST_AUTO_TEST_CASE(the_host_hears_of_files_that_the_journal_has_lost_track_of) {
  std::string heard;
  auto chosen = options();
  chosen.on_notice = [&](const std::string& line) { heard += line; };
  LocalRun run(*system, in_process, chosen);
  BOOST_TEST(run_to_end(run) == "exhausted");
  BOOST_TEST(heard == "");

  write_file(chosen.directory / "checkpoints/2.1.1/weights", "of a trial that the journal lacks");
  BOOST_TEST(run_to_end(run) == "exhausted");
  BOOST_TEST(mentions(heard, "checkpoints/2.1.1"));
  BOOST_TEST(exists(chosen.directory / "damaged/2.1.1/weights"));
}

BOOST_AUTO_TEST_CASE(a_run_of_the_command_line_is_left_to_it) {
  write_file(temp.path() / "experiment.yaml", "command: 'true'");
  BOOST_TEST(mentions(command("run experiment.yaml --dir run"), "exit 0"));
  BOOST_TEST(mentions(refusal_to_start(in_process, options()), "perdure resume"));
}

BOOST_AUTO_TEST_CASE(a_live_run_is_started_by_nobody_else) {
  in_process.keep_open = true;
  LocalRun run(*system, in_process, options());
  BOOST_TEST(mentions(refusal_of([&] { run.wait(); }), "has not been started"));
  run.start();
  BOOST_TEST(mentions(refusal_of([&] { run.start(); }), "under way"));
  BOOST_TEST(mentions(refusal_to_start(in_process, options()), "is live"));
  run.close();
  BOOST_TEST(ending_of(run.wait()) == "exhausted");
}

BOOST_AUTO_TEST_CASE(a_change_that_breaks_the_history_is_refused) {
  LocalRun run(*system, in_process, options());
  BOOST_TEST(run_to_end(run) == "exhausted");
  auto changed = in_process.settings;
  changed.mode = Mode::min;
  run.change_settings(changed);
  BOOST_TEST(mentions(refusal_of([&] { run.start(); }), "mode: max -> min"));
  run.change_settings(in_process.settings);
  BOOST_TEST(run_to_end(run) == "exhausted");
}

BOOST_AUTO_TEST_CASE(a_refusal_names_the_cause_and_makes_no_directory) {
  write_file(temp.path() / "file", "");
  write_file(temp.path() / "occupied/trials/notes", "");
  const auto directory = options().directory;
  const Experiment program{.settings = parse_settings("command: 'true'")};
  const Experiment greedy{.settings = parse_settings("resources: {cpus: 3}"), .trial = summing(1)};
  const Experiment hungry{.settings = parse_settings("resources: {memory: 2GiB}"), .trial = summing(1)};
  const Experiment on_a_gpu{.settings = parse_settings("resources: {gpus: 1}"), .trial = summing(1)};
  const Experiment senseless{.settings = {.max_concurrent_trials = 0}, .trial = summing(1)};
  const std::vector<std::tuple<Experiment, LocalRunOptions, std::string>> cases{
      {in_process, {}, "LocalRunOptions::directory"},
      {in_process, {.directory = directory, .cpus = 0}, "LocalRunOptions::cpus is 0"},
      {in_process, {.directory = directory, .cpus = std::nan("")}, "LocalRunOptions::cpus is nan"},
      {in_process, options("file"), "cannot keep a run"},
      {in_process, options("occupied"), "holds `trials`"},
      {greedy, options(), "asks for 3 CPUs"},
      {in_process, {.directory = directory, .memory = 0}, "LocalRunOptions::memory is 0"},
      {hungry, {.directory = directory, .memory = 1024}, "together may use 1.0 KiB"},
      {on_a_gpu, options(), "needs trials that are processes"},
      {senseless, options(), "max_concurrent_trials"},
      {{}, options(), "nothing to run"},
      {program, {.directory = directory, .working_directory = temp.path() / "file"}, "is not a directory"},
      {program, {.directory = directory, .keeper = temp.path() / "file"}, "not executable"},
  };
  for (const auto& [experiment, chosen, message] : cases) {
    BOOST_TEST(mentions(refusal_to_start(experiment, chosen), message));
    BOOST_TEST(!std::filesystem::exists(directory));
  }
}

BOOST_AUTO_TEST_CASE(the_deterministic_scheduler_is_refused) {
  caf::actor_system_config config;
  config.set("scheduler.policy", caf::atom("testing"));
  caf::actor_system deterministic(config);
  BOOST_TEST(mentions(refusal_of([&] { const LocalRun run(deterministic, in_process, options()); }),
                      "Use a SimulatedRun"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test
