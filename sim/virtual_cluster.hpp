#pragma once

#include <map>
#include <perdure/simulation.hpp>

#include "sim/virtual_devices.hpp"

namespace perdure::sim {

/// The hardware that one simulated run has. The head's own nodes come first, and then the agents.
class VirtualCluster {
 public:
  /// The GPUs of each node, by the name of a cluster that several runs share.
  using Named = std::map<std::string, std::vector<VirtualGpus>>;

  /// `run` is its number among the simulation's. Throws InputError for a model that makes no sense.
  VirtualCluster(Simulation& simulation, SimulatedCluster model, std::uint64_t run, Named& named);

  [[nodiscard]] const SimulatedCluster& model() const { return model_; }
  [[nodiscard]] std::size_t own_nodes() const { return model_.nodes - model_.agents; }
  [[nodiscard]] const VirtualGpus& gpus_of(std::size_t node) const { return gpus_.at(node); }
  [[nodiscard]] VirtualDevices devices_of(std::size_t node) const;

  /// Throws InputError if no trial would ever fit.
  void check_room(const Resources& wanted) const;

  void mend_gpus(std::size_t node) const;

 private:
  [[nodiscard]] std::uint32_t milli_cpus() const;

  SimulatedCluster model_;
  std::uint64_t run_;
  std::vector<VirtualGpus> gpus_;
};

}  // namespace perdure::sim
