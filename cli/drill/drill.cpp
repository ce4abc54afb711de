#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <iostream>

#include "cli/drill/commands.hpp"
#include "cli/drill/examiner.hpp"
#include "cli/drill/report.hpp"
#include "cli/drill/workplace.hpp"
#include "cli/run/local_session.hpp"
#include "cli/run/offered_machine.hpp"
#include "cli/run/process_setup.hpp"
#include "cli/run/run_directory.hpp"
#include "cli/run/source_files.hpp"
#include "cli/standard_output.hpp"
#include "cli/views/phrases.hpp"
#include "experiment_file/experiment_file.hpp"
#include "runtime/local_world.hpp"
#include "search/factory.hpp"

namespace perdure {
namespace drill {
namespace {

/// Some mistakes show only at a program's end, so a quick one is followed there.
constexpr std::size_t fewest_default_steps = 6;
constexpr std::size_t most_default_steps = 100;

class OnlyTrial final : public Searcher {
 public:
  explicit OnlyTrial(Suggestion suggestion) : suggestion_(std::move(suggestion)) {}

  void observe(const TrialRecord&) override { created_ = true; }
  std::optional<Suggestion> suggest(TrialId) override {
    return created_ ? std::nullopt : std::optional(suggestion_);
  }
  bool is_exhausted() override { return created_; }

 private:
  Suggestion suggestion_;
  bool created_ = false;
};

/// Nothing stops the trial but the drill, nothing retries it but a kill, and it saves at every report.
Definition drilled(Definition definition) {
  auto& settings = definition.settings;
  settings.num_samples = 1;
  settings.scheduler = Fifo{};
  settings.stop = {};
  // A lease cut to the fresh attempt's size would end a resume whose higher peak is to be measured.
  if (settings.resources.gpu_memory.kind == GpuMemoryKind::measured)
    settings.resources.max_trials_per_gpu = 1;
  settings.checkpoints = {.num_to_keep = 1};
  settings.failure = {.max_failures = 0,
                      .shutdown_grace = Duration::zero(),
                      .hang_timeout = settings.failure.hang_timeout,
                      .max_startup_failures = -1};
  return definition;
}

/// The one trial gets its CPUs however few the machine has.
LocalMachine machine_for_drill(const DrillOptions& options, const Settings& settings) {
  return offered_machine(settings.resources.milli_cpus / 1000.0 * settings.resources.num_workers,
                         options.hardware, settings);
}

/// A setting may lead to a nested key with `/`, where readings have `.`.
std::string flat_name(const std::string& key, const Trace& trace) {
  auto dotted = key;
  std::ranges::replace(dotted, '/', '.');
  const auto holds_it = [&](const Reading& reading) { return reading.metrics.contains(dotted); };
  return std::ranges::any_of(trace.fresh(), holds_it) ? dotted : key;
}

/// Takes a drill through its runs. Progress goes to standard error.
class Drill {
 public:
  Drill(const DrillOptions& options, Definition definition)
      : options_(options),
        definition_(drilled(std::move(definition))),
        configuration_(make_searcher(definition_.settings)->suggest(0).value_or(Suggestion{})),
        workplace_(options.directory) {}

  DrillResult conduct() {
    constexpr std::size_t longest_params = 400;
    const auto& settings = definition_.settings;
    DrillResult result{
        .criteria = {settings.metric, options_.tolerance, options_.ignored, !settings.parse.empty()},
        .params = configuration_.params};
    const auto params = pairs_text(result.params, longest_params);
    std::cerr << fmt::format("Drilling {}{}{}\n", printable(settings.name), params.empty() ? "" : ": ",
                             params);
    result.finding =
        investigate(result.evidence, result.criteria).value_or(Finding{.reason = Reason::interrupted});
    return result;
  }

 private:
  /// Nothing if a signal ends it.
  std::optional<Finding> investigate(Evidence& evidence, Criteria& criteria) {
    auto& [straight, repeat, killed] = evidence;
    // One report more than is compared, to see a program that ends at exactly the last step.
    straight = run("straight", "Straight run",
                   {.last_report = options_.steps.value_or(most_default_steps) + 1,
                    .enough_reports = options_.steps.value_or(fewest_default_steps) + 1});
    if (signalled_) return std::nullopt;
    if (straight.cut_short) straight.attempts.front().readings.pop_back();
    if (auto obstacle = find_obstacle(straight, criteria.prints)) return obstacle;
    criteria.metric = flat_name(criteria.metric, straight);

    // A program that ends by itself gets room to show that it does so again, even after repeated lines.
    const auto kills = plan_kills(straight, options_.kills, criteria.prints);
    const auto last_report = straight.fresh().size() + (straight.cut_short ? 0 : kills.size() + 1);
    repeat = run("straight-again", "Straight run again", {last_report});
    if (signalled_) return std::nullopt;
    killed = run("killed", "Run with kills", {last_report, kills});
    if (signalled_) return std::nullopt;
    return compare(evidence, criteria);
  }

  Trace run(std::string_view folder, std::string_view heading, const Course& course) {
    const auto path = workplace_.root() / folder;
    auto trace = examine(RunDirectory(path), heading, course);
    workplace_.discard(path);
    return trace;
  }

  Trace examine(RunDirectory directory, std::string_view heading, const Course& course) {
    Session session{.definition = definition_,
                    .make_searcher = [this] { return std::make_unique<OnlyTrial>(configuration_); }};
    describe_source(session.definition, directory.layout().root());
    const auto keeper = find_keeper();
    auto machine = machine_for_drill(options_, definition_.settings);
    const auto lock = directory.claim_aloud(session.definition, std::cerr);
    if (!lock) {
      signalled_ = true;
      return {};
    }
    std::cerr << heading << '\n';
    Examiner examiner(course, launcher_options_for(machine, keeper, lock->run_tag()));
    const LocalSetup setup{.layout = directory.layout(),
                           .keeper = keeper,
                           .out = std::cerr,
                           .describe = [](auto, const auto&) { return std::vector<std::string>{}; },
                           .interposer = examiner,
                           .on_signal = [this](int) { signalled_ = true; }};
    const auto end = run_local_session(setup, std::move(machine), std::move(session), *lock);
    if (end.reason == EndReason::disk_full) {
      throw InputError(fmt::format("the disk of {} is full. Choose another with --dir.",
                                   shell_quote(workplace_.root().string())));
    }
    // The run was cut off, or never began, through no fault of the program's.
    if (end.reason == EndReason::no_device)
      throw InputError("too few working GPUs are left. See what is wrong with: perdure doctor");
    if (!end.problem.empty()) throw std::runtime_error(end.problem);
    return examiner.trace();
  }

  const DrillOptions& options_;
  Definition definition_;
  Suggestion configuration_;
  Workplace workplace_;
  std::atomic<bool> signalled_ = false;
};

}  // namespace
}  // namespace drill

int run_drill(const DrillOptions& options) {
  if (std::isnan(options.tolerance) || options.tolerance < 0 || options.tolerance >= 1) {
    throw InputError("--tolerance is a fraction of a value, from 0 to below 1, such as 1e-4.");
  }
  prepare_process();
  auto loaded = load_experiment_file(options.file, options.sets, nullptr);
  std::ranges::copy(drill::machine_for_drill(options, loaded.definition.settings).notes,
                    std::back_inserter(loaded.notes));
  for (const auto& note : loaded.notes) std::cerr << "Note: " << printable(note) << '\n';
  const auto result = drill::Drill(options, std::move(loaded.definition)).conduct();
  std::cerr << '\n';
  std::cout << (options.json ? json_text(drill::report_json(result)) + "\n" : drill::report_text(result));
  finish_output();
  return result.finding.reason == drill::Reason::agrees ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace perdure
