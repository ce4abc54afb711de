#include "policy/handover.hpp"

#include <algorithm>
#include <set>

#include "policy/session.hpp"

namespace perdure {
namespace {

bool is_held_by_an_agent(const RunState& state, const RankLease& rank) {
  const auto node = state.nodes.find(rank.node);
  return node != state.nodes.end() && node->second.incarnation == rank.incarnation &&
         is_attached(node->second.state);
}

}  // namespace

Handover hand_over(const RunState& state, const Settings& next, bool accepts_agents, Time now) {
  const bool adopts = accepts_agents && next.resources == state.definition.settings.resources;
  const auto idle = std::max(now - state.run.last_event_at, Duration::zero());
  Handover handover;
  std::vector<Event> ends;
  std::set<std::string> busy_nodes;
  for (auto& end : close_open_attempts(state)) {
    const auto& trial = state.trials[trial_of(end).value()].record;
    const auto& attempt = trial.attempts.back();
    bool is_held = false;
    for (const auto& rank : attempt.ranks) {
      if (!is_held_by_an_agent(state, rank)) continue;
      is_held = true;
      busy_nodes.insert(rank.node);
    }
    if (is_held && adopts) {
      handover.opening.push_back(
          {.time = now, .body = AttemptAdopted{trial.id, attempt.number, state.run.session + 1, idle}});
    } else {
      ends.push_back(std::move(end));
    }
  }
  const auto* why_lost =
      accepts_agents ? "the run's resources were changed" : "the run was continued without agents";
  for (auto [name, node] : state.nodes) {
    const bool is_busy = busy_nodes.contains(name);
    if (!is_attached(node.state) || (is_busy && adopts)) continue;
    node.state = is_busy ? NodeState::lost : NodeState::left;
    node.since = state.run.last_event_at;
    node.detail = is_busy ? why_lost : "";
    handover.closing.push_back({.time = node.since, .body = NodeChanged{node}});
  }
  // Last, as an attempt on an agent ends only once that has been given up.
  std::ranges::move(ends, std::back_inserter(handover.closing));
  return handover;
}

}  // namespace perdure
