#include "cli/simulate/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <perdure/input_error.hpp>

#include "policy/offer.hpp"
#include "policy/placement.hpp"
#include "sim/fault_injector.hpp"

namespace perdure {
namespace {

constexpr double most_node_cpus = 1e6;

std::uint32_t in_thousandths(double cpus) {
  return static_cast<std::uint32_t>(std::lround(cpus * 1000));
}

void require_room_for_one(std::uint32_t cards, const Resources& trial, const TrialModel& model) {
  if (cards < trial.gpus) {
    throw InputError(fmt::format(
        "resources.gpus asks for {} for each trial, but --gpus gives a node {}. Lower it, or raise --gpus.",
        trial.gpus, cards));
  }
  const auto require = [](std::string_view setting, std::optional<std::uint64_t> asked, std::string_view key,
                          double there) {
    if (!asked || *asked <= whole_bytes(there)) return;
    throw InputError(
        fmt::format("resources.{} asks for {} for each trial, but the model's {} is {}. Lower it, or raise "
                    "{} with --model.",
                    setting, bytes_text(*asked), key, bytes_text(there), key));
  };
  require("memory", trial.memory, "node_memory", model.node_memory);
  if (trial.gpus == 0) return;
  require("gpu_memory", gpu_memory_limit(trial.gpu_memory, whole_bytes(model.card_memory)), "card_memory",
          model.card_memory);
}

/// As placement itself counts them.
std::uint64_t ranks_on_node(std::uint32_t cards, double cpus, Resources trial, const TrialModel& model) {
  trial.num_workers = 1;
  NodeInfo node{.name = "node", .milli_cpus = in_thousandths(cpus), .memory = whole_bytes(model.node_memory)};
  for (std::uint32_t index = 0; index < cards; ++index)
    node.gpus.push_back({.uuid = std::to_string(index), .capacity = whole_bytes(model.card_memory)});
  LeaseTable table;
  table.add_node(node);
  return table.extent(trial).trials;
}

/// A look at every card each second, as in a real run, would be nearly all of a long forecast's work. Starts,
/// ends and first reports bring their own looks, so the timer matters only to what faults do.
Duration look_interval(const TrialModel& model, const Settings& settings, const FaultPlan& faults) {
  const auto step = typical_step_time(model, settings);
  return std::max<Duration>(faults.rules.empty() ? step : step / 4, std::chrono::seconds(1));
}

/// Agents differ from the head's own nodes only when one of the two fails, and their heartbeats are slow to
/// simulate.
bool needs_agents(const Cluster& cluster, const FaultPlan& faults) {
  return std::ranges::any_of(faults.rules, [&](const FaultRule& rule) {
    const bool kills_the_head = rule.what == Fault::runtime_crash || rule.what == Fault::power_loss;
    return sim::is_of_a_node(rule.what) || (kills_the_head && cluster.nodes > 1);
  });
}

}  // namespace

Resources resources_on(std::uint32_t cards, Resources trial) {
  if (cards > 0 && trial.gpus == 0) {
    trial.gpus = 1;
    trial.gpu_memory = {.kind = GpuMemoryKind::all};
  }
  return trial;
}

Cluster plan_cluster(std::uint32_t nodes, std::uint32_t cards, std::optional<double> cpus,
                     const Resources& trial, const TrialModel& model) {
  require_room_for_one(cards, trial, model);
  const double trial_cpus = trial.milli_cpus / 1000.0;
  const auto to_serve = cards > 0 ? ranks_on_node(cards, most_node_cpus, trial, model)
                                  : (std::uint64_t{trial.num_workers} + nodes - 1) / nodes;
  const double node_cpus =
      cpus.value_or(std::clamp(trial_cpus * static_cast<double>(to_serve), 8.0, most_node_cpus));
  if (!(node_cpus >= trial_cpus)) {
    throw InputError(
        fmt::format("resources.cpus asks for {:g} CPUs for each trial, but --cpus gives a node {:g}. Lower "
                    "it, or raise --cpus.",
                    trial_cpus, node_cpus));
  }
  return {nodes, cards, in_thousandths(node_cpus), ranks_on_node(cards, node_cpus, trial, model),
          trial.num_workers};
}

SimulatedCluster machines_for(const Cluster& cluster, const TrialModel& model, const Settings& settings,
                              const FaultPlan& faults) {
  SimulatedGpu card{.memory = whole_bytes(model.card_memory)};
  card.context = std::min(card.context, card.memory / 4);
  return {.nodes = cluster.nodes,
          .cpus_per_node = cluster.milli_cpus_per_node / 1000.0,
          .start_time = model.start_time,
          .save_time = model.checkpoint_time,
          .memory_per_node = whole_bytes(model.node_memory),
          .gpus = std::vector(cluster.cards_per_node, card),
          .gpu_look_interval = look_interval(model, settings, faults),
          .agents = needs_agents(cluster, faults) ? cluster.nodes : 0};
}

}  // namespace perdure
