#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sim/fault_injector.hpp"
#include "sim/virtual_executor.hpp"
#include "sim/virtual_launcher.hpp"
#include "sim/virtual_link.hpp"

namespace perdure::sim {

/// One life of the runtime's process. Its actors keep it, so after its death they still have a world to wind
/// up in, in which nothing they do has any effect.
struct Incarnation {
  Incarnation(Simulation& simulation, RandomStream random, const SimulatedCluster& cluster,
              VirtualLink::Tap tap)
      : time(simulation, random),
        executor(time, cluster.disk_time, cluster.search_time),
        link(time, std::move(tap)) {}

  void die() {
    time.stop();
    for (const auto& node : nodes) node->devices.withdraw();
  }

  VirtualTime time;
  VirtualExecutor executor;
  VirtualLink link;
  std::vector<std::unique_ptr<VirtualNode>> nodes;  // The head's own.
  std::optional<FaultInjector> injector;
};

}  // namespace perdure::sim
