#pragma once

#include "sim/scenario.hpp"

namespace perdure::sim {

/// Makes agents of some of the nodes, or gangs of the trials, or both, and adds their faults.
void add_agents_and_gangs(Scenario& scenario, std::uint64_t seed);

}  // namespace perdure::sim
