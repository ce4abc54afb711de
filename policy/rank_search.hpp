#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "policy/node_room.hpp"

namespace perdure {

template <class Lease>
struct Merited {
  std::pair<double, double> merit;  // Lower is better.
  Lease lease;
};

/// What counts as room in one search for it.
struct RoomRules {
  /// Visits nodes until the visitor returns false.
  std::function<void(const std::function<bool(const NodeRoom&)>&)> for_each_node;
  /// How many such leases the node's CPUs and memory have room for.
  std::function<std::uint64_t(const RankLease&, const NodeRoom&)> room_on_host;
  /// Nothing if the device will not do.
  std::function<std::optional<Merited<GpuLease>>(const GpuRoom&)> lease_on;
  /// For trials with no GPU. Without it, the first node that will do is the best.
  std::function<double(const NodeRoom&)> merit_of_host{};
};

/// A lease for every rank, or none: on the best node that holds them all, and else on those that hold the
/// most. No two ranks get one GPU, and each stays at its home if it has one.
std::optional<std::vector<RankLease>> search_ranks(const Demand& demand, const ClusterExtent& extent,
                                                   const RoomRules& rules);

}  // namespace perdure
