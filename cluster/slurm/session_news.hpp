#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "cluster/slurm/drain_time.hpp"
#include "cluster/slurm/requeue.hpp"

namespace perdure::cluster {

/// What the threads that tend a job know of its session.
struct SessionNews {
  SaveTimer timer{};
  /// The run's progress when the session began. Nothing before its first commit.
  std::optional<std::string> first_progress{};
  /// The nodes that the head counts on.
  std::set<std::string> attached{};
  bool is_ending = false;
  bool has_new_signal = false;
  CutShort cause = CutShort::no;

  /// Walks the trials only once in a session, as it runs in an actor.
  void observe(std::span<const Event> events, const RunState& state) {
    bool nodes_changed = !first_progress;
    if (!first_progress) {
      first_progress = progress_mark(state);
      timer.recall(state, state.run.last_event_at);
    }
    for (const auto& event : events) {
      timer.observe(event);
      if (std::holds_alternative<RunEnding>(event.body)) is_ending = true;
      if (std::holds_alternative<NodeChanged>(event.body)) nodes_changed = true;
    }
    if (!nodes_changed) return;
    attached.clear();
    for (const auto& [name, node] : state.nodes) {
      if (is_attached(node.state)) attached.insert(name);
    }
  }

  /// The first cause stands, except that a user's interruption always does.
  void note_cause(CutShort next) {
    is_ending = true;
    if (cause == CutShort::no || next == CutShort::by_user) cause = next;
  }
};

}  // namespace perdure::cluster
