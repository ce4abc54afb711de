#pragma once

#include <memory>

#include "actors/context.hpp"
#include "actors/node_memory.hpp"
#include "messages/interfaces.hpp"
#include "policy/gpu_account.hpp"

namespace perdure {

/// What the journal actor has to know of its predecessors in this session.
struct JournalMemory {
  std::optional<std::uint32_t> session;
  std::optional<std::uint64_t> published;  // The last event that `on_commit` has seen.
};

/// One device. Its account describes live processes, and so outlives its actor as `NodeMemory` does a worker.
struct GpuPlace {
  std::size_t index;  // Among the devices of all nodes in this process.
  std::string node;
  std::uint64_t incarnation;
  std::shared_ptr<GpuAccount> account;
};

/// The actors that a child may talk to: those started before it.
struct Elders {
  SupervisorHandle supervisor;
  JournalHandle journal;
  ExperimentHandle experiment;
  PlacementHandle placement;
};

using SharedContext = std::shared_ptr<const Context>;

SupervisorHandle spawn_supervisor(caf::actor_system& system, SharedContext context);
JournalHandle spawn_journal(caf::actor_system& system, SharedContext context, const Elders& elders,
                            const std::shared_ptr<JournalMemory>& memory);
ExperimentHandle spawn_experiment(caf::actor_system& system, SharedContext context, const Elders& elders);
PlacementHandle spawn_placement(caf::actor_system& system, SharedContext context, const Elders& elders);
TrialHandle spawn_trial(caf::actor_system& system, SharedContext context, const Elders& elders, TrialId id);

using SharedNodeContext = std::shared_ptr<const NodeContext>;

/// It ends when it is told to exit.
NodeHandle spawn_node(caf::actor_system& system, NodeWorld world, NodeSession session);
WorkerHandle spawn_worker(caf::actor_system& system, SharedNodeContext context,
                          const std::shared_ptr<NodeMemory>& memory);
GpuHandle spawn_gpu(caf::actor_system& system, SharedNodeContext context, const GpuPlace& place);

}  // namespace perdure
