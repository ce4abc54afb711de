// Stories of GPUs and memory, through the production actors.

#include <boost/test/unit_test.hpp>
#include <perdure/simulation.hpp>

#include "messages/bytes.hpp"

using namespace perdure;
using namespace std::chrono_literals;

namespace {

/// Twelve steps of ten seconds, each needing what `size` says.
StepFunction needing(const std::function<double(const TrialStep&)>& size) {
  return [size](const TrialStep& at) {
    return StepResult{.last = at.step == 12, .duration = 10s, .gpu_memory = scaled(gibibyte, size(at))};
  };
}

StepFunction needing(double size) {
  return needing([size](const TrialStep&) { return size; });
}

struct GpuSearch {
  Simulation& simulation;
  SimulatedRun run;

  GpuSearch(Simulation& world, std::string_view settings, StepFunction trial,
            std::vector<SimulatedGpu> gpus = {{}}, std::vector<FaultRule> faults = {})
      : simulation(world),
        run(world, {.settings = parse_settings(settings), .trial = std::move(trial)},
            {.cpus_per_node = 32, .gpus = std::move(gpus), .name = "host"}, {.rules = std::move(faults)}) {
    run.start();
  }

  EndReason end() {
    BOOST_TEST_REQUIRE(simulation.run_until([this] { return !run.running(); }, 10h));
    BOOST_TEST(run.violations() == std::vector<std::string>{}, boost::test_tools::per_element());
    return run.last_end().value().reason.value();
  }

  /// The outcomes of a trial's attempts, with `!` on those that were charged.
  std::string story(TrialId id = 0) {
    end();
    std::string outcomes;
    for (const auto& attempt : trial(id).attempts)
      outcomes.append(outcomes.empty() ? "" : " ")
          .append(name_of(attempt.outcome.value()))
          .append(attempt.charged ? "!" : "");
    return outcomes;
  }

  [[nodiscard]] TrialRecord trial(TrialId id) const { return run.state().trials.at(id).record; }

  [[nodiscard]] std::int64_t running() const {
    return std::ranges::count(run.state().trials, TrialState::running,
                              [](const auto& entry) { return entry.record.state; });
  }
};

struct OneSimulation {
  Simulation simulation{1};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(gpu_stories, OneSimulation)

BOOST_AUTO_TEST_CASE(a_leak_is_recycled_before_it_runs_out) {
  GpuSearch search(simulation, "resources: {gpu_memory: 10GiB}", needing([](const TrialStep& at) {
                     return 2.0 + static_cast<double>(at.step - at.from_step);
                   }));
  BOOST_TEST(search.story().starts_with("recycled "));
  BOOST_TEST(search.story().find("oom") == std::string::npos);
  BOOST_TEST((search.trial(0).state == TrialState::completed));
}

BOOST_AUTO_TEST_CASE(late_memory_is_leased_as_soon_as_it_is_back) {
  for (const bool hidden : {false, true}) {
    Simulation world(1);
    GpuSearch search(world, "{num_samples: 2, resources: {gpu_memory: 20GiB}}", needing(18),
                     {{.hides_processes = hidden, .release_time = 7s}});
    BOOST_TEST(search.story(1) == "completed");
    const auto gap = search.trial(1).attempts[0].started_at - search.trial(0).attempts[0].ended_at;
    BOOST_TEST((gap > 6900ms && gap < 7100ms), gap.count());
  }
}

BOOST_AUTO_TEST_CASE(the_first_wave_is_packed_while_it_runs) {
  for (const bool hidden : {false, true}) {
    Simulation world(1);
    GpuSearch search(world, "{num_samples: 8, resources: {gpus: 1}}", needing(3),
                     {{.hides_processes = hidden}});
    world.run_for(15s);
    BOOST_TEST(search.running() == 1);
    world.run_for(60s);
    BOOST_TEST(search.running() == 7);
    for (TrialId trial = 0; trial < 8; ++trial) BOOST_TEST(search.story(trial) == "completed");
  }
}

BOOST_AUTO_TEST_CASE(a_late_spike_costs_a_free_retry_only_on_a_shared_card) {
  for (const bool shared : {false, true}) {
    Simulation world(1);
    GpuSearch search(world, fmt::format("{{num_samples: {}, resources: {{gpus: 1}}}}", shared ? 2 : 1),
                     needing([](const TrialStep& at) { return at.step == 6 ? 4.5 : 4; }));
    BOOST_TEST(search.story() == (shared ? "gpu_oom completed" : "completed"));
  }
}

BOOST_AUTO_TEST_CASE(a_lost_card_moves_its_trial_and_the_last_one_ends_the_session) {
  GpuSearch search(simulation, "resources: {gpus: 1}", needing(4), {{}, {}},
                   {{.what = Fault::gpu_lost, .step = 3}, {.what = Fault::gpu_lost, .step = 6}});
  BOOST_TEST((search.end() == EndReason::no_device));
  search.run.start();
  BOOST_TEST(search.story() == "gpu_fault gpu_fault completed");
}

BOOST_AUTO_TEST_CASE(a_trial_that_only_a_lost_card_could_hold_waits_for_the_next_session) {
  GpuSearch search(simulation, "{num_samples: 4, resources: {gpu_memory: all}}",
                   needing([](const TrialStep& at) { return at.trial == 0 ? 30 : 4; }),
                   {{.memory = 80 * gibibyte}, {}}, {{.what = Fault::gpu_lost, .trial = 0, .step = 3}});
  BOOST_TEST((search.end() == EndReason::no_device));
  BOOST_TEST((search.trial(0).state == TrialState::pending));
  BOOST_TEST((search.trial(3).state == TrialState::completed));
  search.run.start();
  // Which card it tries first is chance.
  const auto story = search.story();
  BOOST_TEST((story == "gpu_fault gpu_oom completed" || story == "gpu_oom gpu_fault completed"), story);
}

BOOST_AUTO_TEST_CASE(a_gpus_actor_restarts_without_its_trials_noticing) {
  GpuSearch search(simulation, "{num_samples: 3, resources: {gpus: 1}}", needing(4), {{}},
                   {{.what = Fault::actor_crash, .rate = 0.3, .actor = Role::gpu}});
  for (TrialId trial = 0; trial < 3; ++trial) BOOST_TEST(search.story(trial) == "completed");
  BOOST_TEST(search.run.recoveries().at("gpu_actor_restarted") > 0U);
}

BOOST_AUTO_TEST_CASE(a_search_that_wants_a_whole_card_gets_its_turn) {
  GpuSearch many(simulation, "{num_samples: 200, resources: {gpu_memory: 5GiB}}", needing(4));
  simulation.run_for(100s);
  GpuSearch few(simulation, "{num_samples: 3, resources: {gpu_memory: all}}", needing(20));
  BOOST_TEST((few.end() == EndReason::exhausted));
  BOOST_TEST((simulation.now().time_since_epoch() < 16min));
  // And the turns went both ways.
  BOOST_TEST(many.run.state().trials.size() > 8U);
  BOOST_TEST(many.run.violations().empty());
}

BOOST_AUTO_TEST_CASE(the_searcher_hears_of_an_infeasible_trial) {
  struct Listener final : Searcher {
    void observe(const TrialRecord& trial) override { last = trial.state; }
    std::optional<Suggestion> suggest(TrialId) override { return Suggestion{{{"after", name_of(last)}}}; }
    TrialState last = TrialState::pending;
  };
  Simulation world(1);
  SimulatedRun run(
      world,
      {.settings = parse_settings("{resources: {gpus: 1}, num_samples: 2, max_concurrent_trials: 1}"),
       .trial = needing(30),
       .make_searcher = [] { return std::make_unique<Listener>(); }},
      {.gpus = {{}}});
  run.start();
  BOOST_TEST(world.run_until([&] { return !run.running(); }, 1h));
  BOOST_TEST(run.state().trials.at(1).record.params.at("after") == "infeasible");
}

BOOST_AUTO_TEST_CASE(a_request_that_no_card_meets_is_refused) {
  for (const auto* settings : {"resources: {gpus: 2}", "resources: {gpu_memory: 25GiB}",
                               "resources: {memory: 1TiB}", "resources: {gpu_memory: 100MiB}"})
    BOOST_CHECK_THROW(GpuSearch(simulation, settings, needing(1)), InputError);
}

BOOST_AUTO_TEST_SUITE_END()
