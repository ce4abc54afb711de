#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <perdure/resume.hpp>
#include <perdure/run_state.hpp>
#include <perdure/search.hpp>
#include <perdure/session_end.hpp>
#include <span>
#include <vector>

#include "messages/layout.hpp"
#include "messages/seams.hpp"
#include "policy/restart.hpp"

namespace perdure {

/// A machine whose worker runs in this actor system.
struct LocalNode {
  Launcher& launcher;
  Devices& devices;
  RunLayout layout;
  std::filesystem::path working_directory;
  /// The longest that a GPU goes without being looked at.
  Duration gpu_look_interval = std::chrono::seconds(1);
};

/// The seams, which their owner keeps alive until the session has ended.
struct World {
  Clock& clock;
  Executor& executor;
  JournalStore& journal;
  CheckpointStore& checkpoints;
  NodeLink& link;
  std::vector<LocalNode> nodes;
};

/// One `run` or `resume`. The callbacks are called from actors, one at a time, and must not block.
struct Session {
  Definition definition{};
  Resume resume{};
  bool keep_open = false;
  /// The link may bring agents. The session then waits for room where it would give up, and adopts what they
  /// have kept alive.
  bool accepts_agents = false;
  RestartPolicy restarts{};
  /// If set, `on_commit` first gets the events of earlier sessions that follow this one.
  std::optional<std::uint64_t> last_event_seen{};

  /// These default to what the settings name. They are called again after each restart.
  std::function<std::unique_ptr<Searcher>()> make_searcher{};
  std::function<std::unique_ptr<Scheduler>()> make_scheduler{};
  std::function<std::uint64_t(const TrialRecord&)> gpu_peak_of{};

  /// Sees each of the session's events once, after it has committed, with the state at that commit.
  std::function<void(std::span<const Event>, const RunState&)> on_commit{};
  /// Sees the latest figures of a device, which are not journalled.
  std::function<void(const std::string& node, const GpuStatus&)> on_gpu_status{};
  /// Called last, when no actor will use the world again.
  std::function<void(const SessionEnd&)> on_end{};
};

struct Context {
  World world;
  Session session;
};

/// What a node's own actors have of the world.
struct NodeWorld {
  Clock& clock;
  Executor& executor;
  NodeLink& link;
  LocalNode node;
};

/// How an agent deals with its head.
struct AgentTerms {
  ClusterSettings cluster{};
  /// The longest that it drains for, should the head not see to that.
  Duration shutdown_grace{};
};

struct NodeEnd {
  enum class Reason : std::uint8_t { stopped, drained, head_gone, failed };

  Reason reason = Reason::stopped;
  std::string problem{};   // If it failed.
  std::size_t killed = 0;  // The processes that were still running.
};

/// One life of a node. The callbacks are as a session's.
struct NodeSession {
  bool uses_gpus = false;
  /// Nothing for a node in the head's own process.
  std::optional<AgentTerms> agent{};
  RestartPolicy restarts{};
  /// How many devices the process's earlier nodes have.
  std::uint64_t first_gpu = 0;

  std::function<void(Role, std::uint64_t index, const std::string& failure)> on_restart{};
  /// The head has given up on the node, which ends that many processes and joins again.
  std::function<void(std::size_t processes)> on_disowned{};
  /// Called last, when no actor will use the world again.
  std::function<void(const NodeEnd&)> on_end{};
};

struct NodeContext {
  NodeWorld world;
  NodeSession session;
};

/// How long a message on the link goes unanswered before it is sent again.
inline constexpr Duration resend_interval = std::chrono::seconds(1);

}  // namespace perdure
