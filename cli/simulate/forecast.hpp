#pragma once

#include <perdure/run_state.hpp>
#include <string>
#include <vector>

#include "cli/simulate/cluster.hpp"
#include "cli/simulate/trial_model.hpp"
#include "cli/simulate/work_ledger.hpp"
#include "cli/views/fault_counts.hpp"

// One search on a modelled cluster, from its start to its end.
namespace perdure {

struct Assumptions {
  Settings settings{};
  Cluster cluster{};
  TrialModel model{};
  FaultPlan faults{};
  std::uint64_t seed = 0;

  /// The bytes of a card, or of a node that has none.
  [[nodiscard]] double memory_limit() const {
    return cluster.has_cards() ? model.card_memory : model.node_memory;
  }
};

struct Forecast {
  RunState state{};
  /// With the time spent waiting for resumes.
  Duration makespan{};
  /// Summed over trials, which can outgrow a Duration.
  double running_seconds = 0;
  double lost_seconds = 0;
  /// Summed over cards: the time for which any trial held each.
  double card_seconds = 0;
  double byte_seconds = 0;
  std::uint64_t most_at_once = 0;
  std::uint64_t most_on_a_card = 0;
  double largest_memory = 0;
  std::uint64_t trials_out_of_memory = 0;
  std::uint64_t attempts_out_of_memory = 0;
  std::uint64_t pauses = 0;
  std::uint64_t clonings = 0;
  std::uint64_t resumes = 0;
  FaultCounts faults{};
  /// If there are any, the search was cut short at the first.
  std::vector<std::string> violations{};
};

/// Throws InputError if the search has no end.
Forecast forecast_search(const Assumptions& assumed);

}  // namespace perdure
