#pragma once

#include <memory>
#include <vector>

#include "actors/tree.hpp"
#include "sim/fault_injector.hpp"
#include "sim/virtual_executor.hpp"
#include "sim/virtual_launcher.hpp"

namespace perdure::sim {

/// The agents of one simulated run, the network that joins them to its head, and the operator who starts them
/// again. They are the cluster's last nodes, and are known by their numbers in it.
class VirtualAgents {
 public:
  struct Rig {
    Simulation& simulation;
    std::uint64_t& live_trees;
    JournalStore& journal;
    CheckpointStore& checkpoints;
    std::function<std::unique_ptr<VirtualNode>(std::size_t node, VirtualTime&, Ferry,
                                               std::optional<Exit> doom)>
        equip;
    /// Every process of the node has died with its agent.
    std::function<void(std::size_t node)> died;
    std::function<void(Fault, const std::optional<AttemptKey>&)> struck;
    std::function<void(const std::string& actor, const std::string& failure)> restarted;
  };

  VirtualAgents(Rig rig, const SimulatedCluster& cluster, RandomStream random);
  VirtualAgents(const VirtualAgents&) = delete;
  VirtualAgents& operator=(const VirtualAgents&) = delete;
  ~VirtualAgents();

  [[nodiscard]] bool has(std::size_t node) const { return node >= first_; }

  /// A session begins: `head` is its end of the link. Starts the agents that are not running.
  void connect(NodeLink& head, const Settings& settings);
  void disconnect() { head_ = nullptr; }
  /// The run is over.
  void dismiss();

  /// A fault of a node, `trial_crash` or `trial_hang`.
  void strike(std::size_t node, Fault fault, std::optional<TrialId> trial);
  void crash_actor(std::size_t node, Role role);
  /// As when somebody has noticed that its GPU is broken.
  void reboot_later(std::size_t node);

  /// Null while its agent is not running.
  [[nodiscard]] VirtualNode* hardware(std::size_t node) const;

 private:
  class Link;
  struct Life;

  struct Slot {
    std::shared_ptr<Life> life;
    Time cut_off_until;
    bool boots_unfit = false;
  };

  [[nodiscard]] Slot& slot(std::size_t node) { return slots_.at(node - first_); }
  [[nodiscard]] bool reaches_head(std::size_t node);
  Duration draw_outage();
  /// What becomes of every process on a node that is unfit.
  Exit draw_doom();
  void boot(std::size_t node);
  void bury(std::size_t node);
  void ferry(std::size_t node, std::function<void()> done);

  Rig rig_;
  const SimulatedCluster& cluster_;
  std::size_t first_;
  VirtualTime time_;
  RandomStream random_;
  std::vector<Slot> slots_;
  Settings settings_;
  NodeLink* head_ = nullptr;
};

}  // namespace perdure::sim
