#pragma once

#include <cstdint>
#include <optional>
#include <perdure/simulation.hpp>

#include "cli/simulate/trial_model.hpp"

namespace perdure {

/// Like nodes.
struct Cluster {
  std::uint32_t nodes = 1;
  std::uint32_t cards_per_node = 0;
  std::uint32_t milli_cpus_per_node = 0;
  /// By the settings alone. Memory that is measured as they run may allow fewer.
  std::uint64_t ranks_per_node = 0;
  std::uint32_t ranks_per_trial = 1;

  [[nodiscard]] bool has_cards() const { return cards_per_node > 0; }
  [[nodiscard]] std::uint64_t trials_at_once() const { return nodes * ranks_per_node / ranks_per_trial; }
};

/// On nodes that have cards, a trial that asks for none takes a whole one.
Resources resources_on(std::uint32_t cards, Resources trial);

/// Without `cpus`, a node has 8, or as many more as the ranks on its cards, or its share of one trial, need.
/// Throws InputError if no trial fits.
Cluster plan_cluster(std::uint32_t nodes, std::uint32_t cards, std::optional<double> cpus,
                     const Resources& trial, const TrialModel& model);

SimulatedCluster machines_for(const Cluster& cluster, const TrialModel& model, const Settings& settings,
                              const FaultPlan& faults);

}  // namespace perdure
