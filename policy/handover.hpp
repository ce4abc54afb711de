#pragma once

#include <perdure/run_state.hpp>
#include <vector>

namespace perdure {

/// What becomes of the attempts and agents that the last session left.
struct Handover {
  /// As of the last thing that it journalled.
  std::vector<Event> closing{};
  /// To follow the start of the next session.
  std::vector<Event> opening{};
};

/// An attempt is adopted if an agent may still hold a rank of it, and can be heard from under the same terms.
/// Any other agent has to join afresh.
Handover hand_over(const RunState& state, const Settings& next, bool accepts_agents, Time now);

}  // namespace perdure
