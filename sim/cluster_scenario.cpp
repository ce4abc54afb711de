#include "sim/cluster_scenario.hpp"

#include "sim/dice.hpp"

namespace perdure::sim {
namespace {

void draw_agents(Dice& dice, Scenario& scenario) {
  using namespace std::chrono_literals;
  auto& cluster = scenario.cluster;
  auto& settings = scenario.experiment.settings;
  cluster.agents = cluster.nodes;
  if (dice.chance(0.5)) ++cluster.nodes;
  if (dice.chance(0.6)) cluster.transfer_time = dice.one_of<Duration>({5ms, 1s, 20s});
  settings.cluster = {.node_timeout = dice.one_of<Duration>({8s, 30s}),
                      .head_timeout = dice.one_of<Duration>({20s, 30min}),
                      .pinned_timeout = dice.one_of<Duration>({2s, 2s, 5min})};
  if (!settings.parse.empty()) settings.command = {"train", "{trial_dir}"};
  for (const auto fault : {Fault::node_crash, Fault::node_partition, Fault::node_drain}) {
    if (dice.chance(0.6)) scenario.sudden_faults.push_back(fault);
    if (dice.chance(0.3)) scenario.plan.rules.push_back({.what = fault, .rate = 0.03});
  }
  if (dice.chance(0.3)) scenario.plan.rules.push_back({.what = Fault::node_unfit, .rate = 0.03});
  if (dice.chance(0.5)) scenario.sudden_faults.push_back(Fault::runtime_crash);
}

/// Only so many that they fit, and on the agents alone if there are any: the head's GPUs may break for good.
std::uint32_t most_ranks(const Scenario& scenario) {
  const auto& cluster = scenario.cluster;
  const auto& each = scenario.experiment.settings.resources;
  auto on_a_node = static_cast<std::uint64_t>(cluster.cpus_per_node * 1000) / each.milli_cpus;
  if (each.gpus > 0) on_a_node = std::min<std::uint64_t>(on_a_node, cluster.gpus.size() / each.gpus);
  if (each.memory) on_a_node = std::min(on_a_node, cluster.memory_per_node / *each.memory);
  return static_cast<std::uint32_t>(on_a_node * (cluster.agents > 0 ? cluster.agents : cluster.nodes));
}

/// Ranks differ in speed, a trial's bug is on one of them, and a leader may log alone.
StepFunction as_a_gang(StepFunction train, std::uint32_t ranks, bool logs_alone) {
  return [=, train = std::move(train)](const TrialStep& at) {
    Dice luck(at.seed, at.step * 100 + at.rank, "rank");
    if (logs_alone && at.rank == 0 && at.state != "logged" && at.state != at.step) {
      at.state = "logged";
      return StepResult{.partial = true, .can_save = false, .duration = {}};
    }
    if (logs_alone) at.state = at.step;
    StepResult step;
    try {
      step = train(at);
    } catch (const std::runtime_error&) {
      if (at.rank == at.seed % ranks) throw;
      // It waits in a collective for the rank that has failed.
      step.duration = std::chrono::hours(1);
    }
    step.metrics["rank"] = at.rank;
    step.duration = std::chrono::duration_cast<Duration>(step.duration * (0.7 + 0.6 * luck.unit()));
    return step;
  };
}

}  // namespace

void add_agents_and_gangs(Scenario& scenario, std::uint64_t seed) {
  Dice dice(seed, 0, "cluster");
  auto& settings = scenario.experiment.settings;
  // Nobody would restart the rival's agent on a GPU that has broken.
  if (!scenario.has_rival && dice.chance(0.8)) draw_agents(dice, scenario);
  const auto ranks = std::min(most_ranks(scenario), dice.one_of({1U, 1U, 2U, 2U, 3U, 4U}));
  if (ranks < 2) return;
  settings.resources.num_workers = ranks;
  scenario.experiment.trial =
      as_a_gang(std::move(scenario.experiment.trial), ranks, settings.parse.empty() && dice.chance(0.2));
}

}  // namespace perdure::sim
