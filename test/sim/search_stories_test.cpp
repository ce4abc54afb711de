// Stories of searchers and schedulers, on the production actors.

#include <boost/test/unit_test.hpp>
#include <perdure/simulation.hpp>

using namespace perdure;
using namespace std::chrono_literals;

namespace {

/// Adds its `x` to what it has inherited, for six steps of ten seconds.
StepResult accumulate_x(const TrialStep& at) {
  at.state = (at.state.is_null() ? 0.0 : at.state.get<double>()) + at.params.at("x").get<double>();
  return {.metrics = {{"sum", at.state}}, .last = at.step >= 6, .duration = 10s};
}

struct SearchStory {
  Simulation simulation{1};
  SimulatedRun run;
  std::vector<Event> events;

  explicit SearchStory(const std::string& settings, SimulatedCluster cluster = {}, Experiment experiment = {})
      : run(simulation, with(std::move(experiment), settings), std::move(cluster)) {
    run.subscribe([this](const Event& event) { events.push_back(event); });
  }

  static Experiment with(Experiment experiment, const std::string& settings) {
    experiment.settings = parse_settings("{metric: sum, mode: max, " + settings + "}");
    if (!experiment.trial) experiment.trial = accumulate_x;
    return experiment;
  }

  RunState finish() {
    run.start();
    BOOST_TEST_REQUIRE(simulation.run_until([this] { return !run.running(); }, 24h));
    return run.state();
  }
};

/// Breaks the rule that a suggestion depends on the journal alone.
class CountingSearcher final : public Searcher {
 public:
  void observe(const TrialRecord&) override {}
  std::optional<Suggestion> suggest(TrialId) override { return Suggestion{{{"x", ++calls_}}}; }

 private:
  int calls_ = 0;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(search_stories)

BOOST_AUTO_TEST_CASE(a_slow_fit_delays_no_report) {
  const auto uneven = [](const TrialStep& at) {
    auto step = accumulate_x(at);
    step.last = step.last || at.trial == 0;
    return step;
  };
  SearchStory story("num_samples: 3, space: {x: {uniform: [0, 1]}}", {.cpus_per_node = 2, .search_time = 1h},
                    {.trial = uneven});
  const auto state = story.finish();
  BOOST_TEST(story.run.violations().empty());
  const auto& [slow, next] = std::pair(state.trials.at(1).record, state.trials.at(2).record);
  BOOST_TEST((slow.running_time < 70s));
  BOOST_TEST((next.attempts.at(0).started_at > slow.attempts.at(0).ended_at + 1min));
}

BOOST_AUTO_TEST_CASE(a_searcher_with_a_memory_of_its_own_is_found_out) {
  SearchStory story("num_samples: 3", {},
                    {.make_searcher = [] { return std::make_unique<CountingSearcher>(); }});
  story.finish();
  BOOST_TEST_REQUIRE(!story.run.violations().empty());
  BOOST_TEST(story.run.violations().front().starts_with("the choice of parameters for trial 1"));
}

BOOST_AUTO_TEST_CASE(promotion_returns_to_a_trial_that_came_too_early) {
  // The best is the first, which has nobody to be compared with.
  SearchStory story(
      "space: {x: {grid: [9, 1, 2, 3, 4, 5]}}, "
      "scheduler: {type: asha, max_t: 6, reduction_factor: 3, promote: true}",
      {.cpus_per_node = 1});
  const auto state = story.finish();
  BOOST_TEST(story.run.violations().empty());
  const auto& best = state.trials.at(0).record;
  BOOST_TEST((best.attempts.at(0).outcome == Outcome::paused));
  BOOST_TEST(best.score.value() == 54);
  BOOST_TEST(state.trials.at(1).record.step == 1U);
  BOOST_TEST((state.trials.at(1).record.state == TrialState::stopped));
}

BOOST_AUTO_TEST_CASE(a_population_larger_than_the_machine_takes_turns_and_improves) {
  SearchStory story(
      "num_samples: 8, space: {x: {uniform: [0, 1]}}, checkpoints: {num_to_keep: 1}, "
      "scheduler: {type: pbt, time_attr: training_iteration, perturbation_interval: 1, "
      "hyperparam_mutations: {x: {uniform: [0, 1]}}}",
      {.cpus_per_node = 2});
  const auto state = story.finish();
  BOOST_TEST(story.run.violations().empty());
  std::map<TrialId, std::uint64_t> steps;
  double first_sum = 0;
  for (const auto& event : story.events) {
    if (const auto* created = std::get_if<TrialCreated>(&event.body))
      first_sum += created->params.at("x").get<double>();
    const auto* report = std::get_if<Reported>(&event.body);
    if (report == nullptr) continue;
    steps[report->trial] = report->step;
    for (TrialId other = 0; other < 8; ++other) BOOST_TEST(report->step <= steps[other] + 2);
  }
  double last_sum = 0;
  for (const auto& [trial, checkpoints] : state.trials) last_sum += trial.score.value();
  BOOST_TEST(last_sum > 6 * first_sum * 1.2);
}

BOOST_AUTO_TEST_CASE(a_population_that_fits_pauses_only_to_clone) {
  SearchStory story(
      "space: {x: {grid: [1, 2, 3, 4]}, y: {uniform: [0, 1]}}, "
      "scheduler: {type: pbt, time_attr: training_iteration, perturbation_interval: 2, "
      "hyperparam_mutations: {y: {uniform: [0, 1]}}}");
  const auto state = story.finish();
  BOOST_TEST(story.run.violations().empty());
  BOOST_TEST(state.trials.at(3).record.attempts.size() == 1U);
  BOOST_TEST(!state.trials.at(0).record.clonings.empty());
}

BOOST_AUTO_TEST_CASE(a_member_that_cannot_run_is_cloned_only_once) {
  const auto second_is_better = [](const TrialStep& at) {
    return StepResult{.metrics = {{"sum", at.trial}}, .last = at.step >= 6, .duration = 10s};
  };
  SearchStory story(
      "num_samples: 2, space: {x: {uniform: [0, 1]}}, "
      "scheduler: {type: pbt, time_attr: training_iteration, perturbation_interval: 1, "
      "hyperparam_mutations: {x: {uniform: [0, 1]}}}",
      {}, {.trial = second_is_better});
  story.simulation.after(5s, [&] { story.run.steer({.verb = OrderVerb::pause, .trial = 1}); });
  const auto state = story.finish();
  BOOST_TEST(story.run.violations().empty());
  BOOST_TEST(state.trials.at(1).record.step == 1U);
  BOOST_TEST(state.trials.at(0).record.clonings.size() == 1U);
  BOOST_TEST((state.trials.at(0).record.state == TrialState::completed));
}

BOOST_AUTO_TEST_CASE(trials_that_are_given_up_as_the_run_ends_keep_to_the_disk_budget) {
  // All start before any has saved, and stay paused with a checkpoint that the budget cannot take.
  SearchStory story(
      "space: {x: {grid: [9, 1, 2, 3, 4, 5]}}, checkpoints: {disk_budget: 1B}, "
      "scheduler: {type: asha, max_t: 6, reduction_factor: 3, promote: true}",
      {.cpus_per_node = 8});
  const auto state = story.finish();
  BOOST_TEST(story.run.violations().empty());
  BOOST_TEST((story.run.last_end().value().reason == EndReason::exhausted));
  BOOST_TEST(story.run.recoveries().at("paused_trial_given_up") > 1U);
  for (const auto& [trial, checkpoints] : state.trials)
    BOOST_TEST(checkpoints.size() == (trial.id == 0 ? 1U : 0U));
}

BOOST_AUTO_TEST_SUITE_END()
