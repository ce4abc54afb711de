#pragma once

#include <perdure/simulation.hpp>
#include <vector>

namespace perdure::sim {

/// A search and its misfortunes, drawn from a seed. Each kind of fault is on or off for the whole seed: with
/// all of them always on, the frequent would crowd out the rare.
struct Scenario {
  Experiment experiment;
  SimulatedCluster cluster;
  FaultPlan plan;

  /// Faults that strike between any two steps of the simulation, and the chance of one at each step.
  std::vector<Fault> sudden_faults;
  double sudden_rate = 0;
  /// Whether a sudden fault tends to bring more, which then meet the recovery from the first.
  bool bursts = false;
  /// Faults stop after this many steps, if the run has not finished by then.
  std::uint64_t faulty_steps = 0;
  /// A second search, with no faults of its own, uses the same GPUs and has to finish too.
  bool has_rival = false;
  /// The user pauses, stops and retries trials while faults strike.
  bool is_steered = false;
};

Scenario draw_scenario(std::uint64_t seed);

}  // namespace perdure::sim
