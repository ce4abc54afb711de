#pragma once

#include <map>
#include <optional>
#include <perdure/schema/link.hpp>
#include <string>

#include "policy/gpu_room.hpp"

namespace perdure {

/// One node, as placement sees it.
struct NodeRoom {
  std::optional<NodeInfo> offered;  // Nothing unless the node has been heard from, and takes leases.
  std::uint64_t incarnation = 0;
  std::uint64_t milli_cpus = 0;  // Leased.
  std::uint64_t memory = 0;
  std::map<std::string, GpuRoom> gpus;
};

using NodeRooms = std::map<std::string, NodeRoom>;

/// What the nodes could give trials of one kind, if no trial ran. Sizes are what each of a trial's ranks
/// could have at the same time, so that no trial waits for what it can never get.
struct ClusterExtent {
  std::uint64_t nodes = 0;   // That could hold a rank.
  std::uint64_t trials = 0;  // The most at once.
  std::uint64_t gpus = 0;
  std::uint64_t memory = 0;
  std::uint64_t least_share = UINT64_MAX;  // The least of any node's `share_of`.
  GpuExtent gpu{};
};

ClusterExtent extent_of(const NodeRooms& nodes, const Resources& each);

/// The host memory that goes with a rank's CPUs.
std::uint64_t share_of(const NodeInfo& node, const Resources& each);

}  // namespace perdure
