#pragma once

#include <deque>
#include <map>
#include <optional>
#include <perdure/schema/events.hpp>
#include <perdure/schema/head.hpp>

namespace perdure {

/// Everything that is known about a run: the result of applying its events in order.
struct RunState {
  Definition definition{};
  RunRecord run{};
  std::deque<TrialEntry> trials{};            // By id.
  std::vector<GpuCondition> gpus{};           // Of the latest session.
  std::map<std::string, NodeRecord> nodes{};  // Those that agents have brought, in any session.
};

/// These give events their meaning. Live actors and a replay of the journal both go through them.
void apply(RunState& state, const Event& event);
void apply(RunRecord& run, const Event& event);
void apply(TrialEntry& trial, const Event& event);

/// The trial that an event is about.
std::optional<TrialId> trial_of(const Event& event);

constexpr bool has_failed(TrialState state) {
  return state == TrialState::errored || state == TrialState::infeasible;
}

constexpr bool has_succeeded(TrialState state) {
  return state == TrialState::completed || state == TrialState::stopped;
}

constexpr bool is_finished(TrialState state) {
  return has_failed(state) || has_succeeded(state);
}

/// Whether the head still counts on what the node runs.
constexpr bool is_attached(NodeState state) {
  return state == NodeState::present || state == NodeState::draining;
}

/// Whether a run that ends for this reason has done its job, as opposed to waiting for a resume.
constexpr bool is_final(EndReason reason) {
  return reason == EndReason::exhausted || reason == EndReason::target || reason == EndReason::time_budget ||
         reason == EndReason::stopped;
}

}  // namespace perdure
