// Stories of agents and gangs: one fault each, at a known moment, with what should come of it.

#include <boost/test/unit_test.hpp>
#include <perdure/input_error.hpp>
#include <perdure/simulation.hpp>
#include <set>

using namespace perdure;
using namespace std::chrono_literals;

namespace {

constexpr auto step_time = 100s;

struct ClusterStory {
  Simulation simulation{1};
  /// How often each step was begun, by any rank.
  std::map<std::uint64_t, int> begun;
  std::function<void(const TrialStep&, StepResult&)> twist = [](const TrialStep&, StepResult&) {};
  SimulatedRun run;

  explicit ClusterStory(std::string_view settings, std::vector<FaultRule> faults = {},
                        const SimulatedCluster& cluster = three_agents())
      : run(simulation,
            {.settings = parse_settings(settings), .trial = [this](auto& at) { return step(at); }}, cluster,
            {.rules = std::move(faults)}) {}

  static SimulatedCluster three_agents() {
    return {.nodes = 3, .cpus_per_node = 1, .agents = 3, .transfer_time = 1s};
  }

  /// Each rank counts in a unit of its own, so it shows if one is given another's checkpoint.
  StepResult step(const TrialStep& at) {
    ++begun[at.step];
    at.state = (at.state.is_null() ? 0 : at.state.get<std::uint64_t>()) + at.rank + 1;
    BOOST_TEST(at.state == at.step * (at.rank + 1));
    StepResult result{.metrics = {{"rank", at.rank}}, .last = at.step == 4, .duration = step_time};
    twist(at, result);
    return result;
  }

  void run_until(const std::function<bool()>& condition) {
    BOOST_TEST_REQUIRE(simulation.run_until(condition, 5h));
  }

  void start_and_reach(std::uint64_t step) {
    run.start();
    run_until([&] { return begun.contains(step); });
  }

  [[nodiscard]] TrialRecord trial(TrialId id = 0) const { return run.state().trials.at(id).record; }

  /// A trial's attempts, as "first step:outcome", once the run has been resumed to its finish.
  std::string finish(TrialId id = 0) {
    while (!run.last_end() || run.last_end()->reason != EndReason::exhausted) {
      if (!run.running()) run.start();
      run_until([this] { return !run.running(); });
    }
    BOOST_TEST(run.violations() == std::vector<std::string>{}, boost::test_tools::per_element());
    std::string story;
    for (const auto& attempt : trial(id).attempts) {
      story += (story.empty() ? "" : " ") + std::to_string(attempt.from_step) + ":";
      story.append(name_of(attempt.outcome.value())).append(attempt.charged ? "!" : "");
    }
    return story;
  }
};

constexpr std::string_view gang_of_three = "resources: {num_workers: 3}";

}  // namespace

BOOST_AUTO_TEST_SUITE(cluster_stories)

BOOST_AUTO_TEST_CASE(a_lost_node_costs_the_step_under_way_and_no_failure) {
  for (const std::string_view settings : {std::string_view("{}"), gang_of_three}) {
    ClusterStory story(settings);
    story.start_and_reach(3);
    story.run.inject(Fault::node_crash, 0);
    BOOST_TEST(story.finish() == "0:node_lost 2:completed");
    BOOST_TEST(story.trial().uncharged_setbacks == 0U);
  }
}

BOOST_AUTO_TEST_CASE(a_drained_node_costs_nothing_if_the_step_ends_within_the_grace) {
  ClusterStory story("failure: {shutdown_grace: 5m}");
  story.start_and_reach(3);
  story.run.inject(Fault::node_drain, 0);
  BOOST_TEST(story.finish() == "0:interrupted 3:completed");
  BOOST_TEST(story.begun.at(3) == 1);
}

BOOST_AUTO_TEST_CASE(a_drained_node_does_not_wait_past_the_grace) {
  ClusterStory story("failure: {shutdown_grace: 10s}");
  story.start_and_reach(3);
  story.run.inject(Fault::node_drain, 0);
  BOOST_TEST(story.finish() == "0:interrupted 2:completed");
}

BOOST_AUTO_TEST_CASE(a_drain_that_the_head_has_missed_costs_one_refused_launch) {
  ClusterStory story("{num_samples: 3, cluster: {node_timeout: 15m}}", {}, {.cpus_per_node = 2, .agents = 1});
  story.twist = [](const TrialStep& at, StepResult& result) { result.last = result.last || at.trial == 0; };
  story.start_and_reach(1);
  // Trial 0 makes way for trial 2 long before the next heartbeat.
  story.simulation.run_for(step_time - 5s);
  story.run.inject(Fault::link_drop);
  story.run.inject(Fault::node_drain);
  BOOST_TEST(story.finish(2) == "0:interrupted 0:completed");
}

BOOST_AUTO_TEST_CASE(trials_wait_for_a_dead_head_and_repeat_nothing) {
  for (const auto& [settings, ranks] : {std::pair<std::string_view, int>{"{}", 1}, {gang_of_three, 3}}) {
    ClusterStory story(settings);
    story.start_and_reach(3);
    story.run.inject(Fault::runtime_crash);
    story.simulation.run_for(20min);
    BOOST_TEST(!story.begun.contains(4));
    BOOST_TEST(story.finish() == "0:completed");
    for (const auto& [step, times] : story.begun) BOOST_TEST(times == ranks);
  }
}

BOOST_AUTO_TEST_CASE(agents_give_up_on_a_head_that_stays_away) {
  ClusterStory story("cluster: {head_timeout: 5m}");
  story.start_and_reach(3);
  story.run.inject(Fault::runtime_crash);
  story.simulation.run_for(6min);
  BOOST_TEST(story.finish() == "0:node_lost 2:completed");
}

BOOST_AUTO_TEST_CASE(a_gang_takes_its_metrics_from_rank_0_and_spans_nodes_only_if_it_must) {
  for (const auto& [cpus, nodes] : {std::pair{1.0, 3U}, {2.0, 2U}, {3.0, 1U}}) {
    auto cluster = ClusterStory::three_agents();
    cluster.cpus_per_node = cpus;
    ClusterStory story(gang_of_three, {}, cluster);
    BOOST_TEST(story.finish() == "0:completed");
    const auto trial = story.trial();
    BOOST_TEST(trial.metrics.at("rank") == 0);
    std::set<std::string> used;
    for (const auto& rank : trial.attempts.at(0).ranks) used.insert(rank.node);
    BOOST_TEST(used.size() == nodes);
  }
}

BOOST_AUTO_TEST_CASE(one_ranks_failure_restarts_all_counts_once_and_is_the_cause_shown) {
  ClusterStory story(gang_of_three);
  story.twist = [](const TrialStep& at, StepResult&) {
    if (at.attempt == 1 && at.step == 3 && at.rank == 2) throw std::runtime_error("a bad batch");
  };
  BOOST_TEST(story.finish() == "0:error! 2:completed");
  const auto trial = story.trial();
  BOOST_TEST(trial.failures == 1U);
  BOOST_TEST(trial.attempts.at(0).detail.starts_with("rank 2 on "));
  BOOST_TEST(trial.attempts.at(0).detail.ends_with("a bad batch"));
}

BOOST_AUTO_TEST_CASE(a_checkpoint_waits_for_the_slowest_rank) {
  ClusterStory story(gang_of_three);
  story.twist = [](const TrialStep& at, StepResult& result) {
    if (at.rank == 1) result.duration += 30s;
  };
  story.start_and_reach(1);
  story.simulation.run_for(step_time + 20s);
  BOOST_TEST(story.trial().step == 1U);
  BOOST_TEST(story.run.state().trials.at(0).checkpoints.empty());
  BOOST_TEST(story.finish() == "0:completed");
}

BOOST_AUTO_TEST_CASE(ranks_that_report_unequally_often_fail_with_the_reason) {
  ClusterStory story("{resources: {num_workers: 2}, failure: {max_failures: 0}}");
  story.twist = [](const TrialStep& at, StepResult& result) { result.last = at.step == 3U - at.rank; };
  BOOST_TEST(story.finish() == "0:error!");
  BOOST_TEST(story.trial().attempts.at(0).detail.find("equally often") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_fault_of_a_node_needs_an_agent) {
  ClusterStory story("{}", {{.what = Fault::node_crash, .step = 1}}, {.nodes = 3});
  BOOST_CHECK_THROW(story.run.start(), InputError);
}

BOOST_AUTO_TEST_SUITE_END()
