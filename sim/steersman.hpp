#pragma once

#include <map>
#include <optional>
#include <perdure/simulation.hpp>
#include <set>
#include <string>

#include "sim/dice.hpp"

namespace perdure::sim {

/// Plays a user who pauses, stops and retries at random, and holds the run to the answers that it gives.
class Steersman {
 public:
  Steersman(std::uint64_t seed, SimulatedRun& run);

  /// Called between any two steps of the simulation.
  void maybe_give_order();

  [[nodiscard]] const std::optional<std::string>& problem() const { return problem_; }

 private:
  void give(UserOrder order);
  void hear(const UserOrder& order, const OrderAnswer& answer);
  void see(const Event& event);

  Dice dice_;
  SimulatedRun& run_;
  std::uint64_t trials_ = 0;
  std::uint64_t tickets_ = 0;
  std::set<std::uint64_t> unanswered_;
  std::map<TrialId, OrderVerb> barred_;  // From starting, by an order that was accepted.
  bool run_is_stopping_ = false;
  std::optional<std::string> problem_;
};

}  // namespace perdure::sim
