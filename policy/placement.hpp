#pragma once

#include <map>
#include <optional>
#include <perdure/schema/head.hpp>
#include <set>
#include <string>
#include <vector>

#include "policy/node_room.hpp"

namespace perdure {

/// Who holds which share of which node.
class LeaseTable {
 public:
  using Ranks = std::vector<RankLease>;

  /// What is being kept for trials that have waited long, and that later ones may not have.
  struct Reserved {
    std::set<std::string> gpus{};
    std::map<std::string, RankLease> nodes{};

    void add(const Ranks& ranks);
  };

  LeaseTable() = default;
  LeaseTable(const LeaseTable&) = delete;
  LeaseTable& operator=(const LeaseTable&) = delete;
  ~LeaseTable() = default;

  void add_node(const NodeInfo& info, std::uint64_t incarnation = 0);
  /// It takes no new lease. Those that it has stay until they are released.
  void withdraw_node(const std::string& name);
  [[nodiscard]] bool knows_node(const std::string& name) const;

  /// False if it is nothing new.
  bool update(const std::string& node, const GpuStatus& status);

  /// Where a trial would go now, if all its ranks fit: to the least crowded devices, or else the node with
  /// the most CPU to spare, and to as few nodes as will do. Another search that has waited from before
  /// `since` goes first.
  [[nodiscard]] std::optional<Ranks> find_room(const Demand& demand, const Reserved& reserved,
                                               Time since) const;

  /// Where it is nearest to fitting; nothing if only a stranger's leaving, or a node's coming, would make
  /// room.
  [[nodiscard]] std::optional<Ranks> find_nearest(const Demand& demand, const Reserved& reserved) const;

  /// Whether the lease lacks nothing but its GPUs.
  [[nodiscard]] bool has_host_room(const Ranks& ranks) const;
  [[nodiscard]] bool has_cpus_for(const Resources& each) const;

  [[nodiscard]] const ClusterExtent& extent(const Resources& each) const;

  /// A lease may come before its node does. Throws if the trial holds one already.
  void hold(HeldLease lease);
  void release(TrialId trial);
  [[nodiscard]] bool holds(TrialId trial) const { return leases_.contains(trial); }
  [[nodiscard]] bool has_leases_on(const std::string& node) const;
  [[nodiscard]] std::size_t held() const { return leases_.size(); }

  [[nodiscard]] const std::map<TrialId, Ranks>& leases() const { return leases_; }
  [[nodiscard]] const NodeRooms& nodes() const { return nodes_; }

 private:
  template <class Change>
  void change_node(const std::string& name, Change change);

  /// Those with at least that much CPU to spare, most first.
  [[nodiscard]] auto nodes_sparing(std::int64_t milli_cpus) const;

  NodeRooms nodes_;
  /// By leased less offered CPU, so that a search for room passes over no node that is full.
  std::map<std::pair<std::int64_t, std::string>, const NodeRoom*> by_load_;
  std::map<TrialId, Ranks> leases_;
  mutable std::optional<std::pair<Resources, ClusterExtent>> extent_;
};

}  // namespace perdure
