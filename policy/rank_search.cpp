#include "policy/rank_search.hpp"

#include <algorithm>
#include <set>

namespace perdure {
namespace {

class RankSearch {
 public:
  using Ranks = std::vector<RankLease>;

  RankSearch(const Demand& demand, const ClusterExtent& extent, const RoomRules& rules)
      : demand_(demand), wanted_(demand.resources), extent_(extent), rules_(rules) {}

  /// `home` is as in `WantLease`, or null for any node. Fewer than `count` if they do not all fit.
  Ranks place(std::uint64_t count, const std::string* home) {
    std::optional<Merited<Ranks>> whole;
    std::vector<std::pair<const NodeRoom*, Merited<Ranks>>> parts;
    rules_.for_each_node([&](const NodeRoom& node) {
      if (home != nullptr && *home != (node.offered->own_disk ? node.offered->name : "")) return true;
      if (std::ranges::count(demand_.avoid, node.offered->name) > 0) return true;
      auto here = ranks_on(node, count);
      if (here.lease.size() == count) {
        if (!whole || here.merit < whole->merit) whole = std::move(here);
      } else if (!here.lease.empty()) {
        parts.emplace_back(&node, std::move(here));
      }
      return !whole || wanted_.gpus > 0 || rules_.merit_of_host;
    });
    if (whole) return take(std::move(whole->lease));

    std::ranges::stable_sort(parts, {}, [&](const auto& part) {
      return std::pair(count - part.second.lease.size(), part.second.merit);
    });
    Ranks ranks;
    for (const auto& [node, ignored] : parts) {
      if (ranks.size() == count) break;
      std::ranges::move(take(ranks_on(*node, count - ranks.size()).lease), std::back_inserter(ranks));
    }
    return ranks;
  }

 private:
  [[nodiscard]] RankLease host_lease(const NodeRoom& node) const {
    const auto& offered = *node.offered;
    const auto guess = std::min(
        {demand_.host_estimate.value_or(share_of(offered, wanted_)), offered.memory, extent_.memory});
    return {.node = offered.name,
            .milli_cpus = wanted_.milli_cpus,
            .memory = wanted_.memory.value_or(std::max(guess, std::min(demand_.need.host, extent_.memory))),
            .most_memory = extent_.memory,
            .most_gpu_memory = extent_.gpu.capacity,
            .incarnation = node.incarnation,
            .own_disk = offered.own_disk};
  }

  /// As many as fit, up to `count`, on the node's best devices. The worst of those gives the merit.
  [[nodiscard]] Merited<Ranks> ranks_on(const NodeRoom& node, std::uint64_t count) const {
    const auto host = host_lease(node);
    count = std::min(count, rules_.room_on_host(host, node));
    if (count == 0) return {};
    if (wanted_.gpus == 0)
      return {{rules_.merit_of_host ? rules_.merit_of_host(node) : 0, 0}, Ranks(count, host)};

    std::vector<Merited<GpuLease>> options;
    for (const auto& info : node.offered->gpus) {
      auto option = taken_.contains(info.uuid) ? std::nullopt : rules_.lease_on(node.gpus.at(info.uuid));
      if (option) options.push_back(std::move(*option));
    }
    std::ranges::stable_sort(options, {}, &Merited<GpuLease>::merit);
    Merited<Ranks> ranks{{}, Ranks(std::min<std::uint64_t>(count, options.size() / wanted_.gpus), host)};
    for (std::size_t index = 0; index < ranks.lease.size() * wanted_.gpus; ++index) {
      ranks.merit = options[index].merit;
      ranks.lease[index / wanted_.gpus].gpus.push_back(std::move(options[index].lease));
    }
    return ranks;
  }

  Ranks take(Ranks ranks) {
    for (const auto& rank : ranks) {
      for (const auto& gpu : rank.gpus) taken_.insert(gpu.uuid);
    }
    return ranks;
  }

  const Demand& demand_;
  const Resources& wanted_;
  const ClusterExtent& extent_;
  const RoomRules& rules_;
  std::set<std::string> taken_;  // Two agents on one host may both offer a device.
};

}  // namespace

std::optional<std::vector<RankLease>> search_ranks(const Demand& demand, const ClusterExtent& extent,
                                                   const RoomRules& rules) {
  RankSearch search(demand, extent, rules);
  const auto& homes = demand.homes;
  if (homes.empty()) {
    auto ranks = search.place(demand.resources.num_workers, nullptr);
    return ranks.size() == demand.resources.num_workers ? std::optional(std::move(ranks)) : std::nullopt;
  }
  std::vector<RankLease> ranks(homes.size());
  for (const auto& home : std::set(homes.begin(), homes.end())) {
    const auto count = static_cast<std::uint64_t>(std::ranges::count(homes, home));
    auto placed = search.place(count, &home);
    if (placed.size() < count) return std::nullopt;
    for (std::size_t rank = 0, next = 0; rank < homes.size(); ++rank) {
      if (homes[rank] == home) ranks[rank] = std::move(placed[next++]);
    }
  }
  return ranks;
}

}  // namespace perdure
