#include "policy/placement.hpp"

#include <ranges>
#include <stdexcept>

#include "policy/rank_search.hpp"

namespace perdure {
namespace {

std::int64_t load_of(const NodeRoom& node) {
  return static_cast<std::int64_t>(node.milli_cpus) - node.offered->milli_cpus;
}

double as_merit(std::uint64_t amount) {
  return static_cast<double>(amount);
}

/// How many such leases fit on the node's host beside what is taken.
std::uint64_t fitting(const RankLease& lease, const NodeInfo& node, std::uint64_t milli_cpus,
                      std::uint64_t memory) {
  const auto by_cpus = excess(node.milli_cpus, milli_cpus) / lease.milli_cpus;
  if (lease.memory == 0) return memory <= node.memory ? by_cpus : 0;
  return std::min(by_cpus, excess(node.memory, memory) / lease.memory);
}

std::uint64_t fitting_now(const RankLease& lease, const NodeRoom& node,
                          const LeaseTable::Reserved& reserved) {
  const auto kept = reserved.nodes.find(lease.node);
  if (kept == reserved.nodes.end()) return fitting(lease, *node.offered, node.milli_cpus, node.memory);
  return fitting(lease, *node.offered, node.milli_cpus + kept->second.milli_cpus,
                 node.memory + kept->second.memory);
}

}  // namespace

void LeaseTable::Reserved::add(const Ranks& ranks) {
  for (const auto& lease : ranks) {
    for (const auto& gpu : lease.gpus) gpus.insert(gpu.uuid);
    nodes[lease.node].milli_cpus += lease.milli_cpus;
    nodes[lease.node].memory += lease.memory;
  }
}

template <class Change>
void LeaseTable::change_node(const std::string& name, Change change) {
  auto& node = nodes_[name];
  if (node.offered) by_load_.erase({load_of(node), name});
  change(node);
  if (node.offered) by_load_[{load_of(node), name}] = &node;
}

auto LeaseTable::nodes_sparing(std::int64_t milli_cpus) const {
  const auto spares_enough = [milli_cpus](const auto& entry) { return -entry.first.first >= milli_cpus; };
  return [this, spares_enough](const auto& visit) {
    for (auto entry = by_load_.begin();
         entry != by_load_.end() && spares_enough(*entry) && visit(*entry->second);)
      ++entry;
  };
}

void LeaseTable::add_node(const NodeInfo& info, std::uint64_t incarnation) {
  extent_.reset();
  change_node(info.name, [&](NodeRoom& node) {
    node.offered = info;
    node.incarnation = incarnation;
    for (const auto& gpu : info.gpus) node.gpus[gpu.uuid].info = gpu;
  });
}

void LeaseTable::withdraw_node(const std::string& name) {
  extent_.reset();
  change_node(name, [](NodeRoom& node) {
    node.offered.reset();
    for (auto& [uuid, gpu] : node.gpus) gpu.forget_status();
  });
}

bool LeaseTable::knows_node(const std::string& name) const {
  const auto node = nodes_.find(name);
  return node != nodes_.end() && node->second.offered;
}

bool LeaseTable::update(const std::string& node, const GpuStatus& status) {
  auto& gpu = nodes_[node].gpus[status.uuid];
  const auto bounds = [&] {
    return std::tuple(gpu.is_known(), gpu.status().health, gpu.status().exclusive, gpu.attainable());
  };
  const auto before = bounds();
  const bool is_news = gpu.update(status);
  if (bounds() != before) extent_.reset();
  return is_news;
}

std::optional<LeaseTable::Ranks> LeaseTable::find_room(const Demand& demand, const Reserved& reserved,
                                                       Time since) const {
  const auto& wanted = demand.resources;
  const auto ask = ask_of(demand, extent(wanted).gpu);
  const auto lease_on = [&](const GpuRoom& gpu) -> std::optional<Merited<GpuLease>> {
    auto offer = gpu.offer(wanted, ask, since);
    if (!offer || reserved.gpus.contains(gpu.info.uuid)) return std::nullopt;
    // The tightest fit keeps room for large trials; one that takes all it finds wants the most.
    const double room = as_merit(gpu.room());
    return {{{gpu.tenants(), ask.alone || ask.cautious ? -room : room}, std::move(*offer)}};
  };
  auto ranks =
      search_ranks(demand, extent(wanted),
                   {.for_each_node = nodes_sparing(wanted.milli_cpus),
                    .room_on_host = [&](const RankLease& lease,
                                        const NodeRoom& node) { return fitting_now(lease, node, reserved); },
                    .lease_on = lease_on});
  if (!ranks || wanted.max_trials_per_gpu == 1) return ranks;
  for (auto& rank : *ranks) {
    const auto is_exclusive = [&](const GpuLease& gpu) {
      return nodes_.at(rank.node).gpus.at(gpu.uuid).status().exclusive;
    };
    if (std::ranges::none_of(rank.gpus, is_exclusive)) rank.trim = demand.trim;
  }
  return ranks;
}

std::optional<LeaseTable::Ranks> LeaseTable::find_nearest(const Demand& demand,
                                                          const Reserved& reserved) const {
  const auto ask = ask_of(demand, extent(demand.resources).gpu);
  const auto lease_on = [&](const GpuRoom& gpu) -> std::optional<Merited<GpuLease>> {
    auto needed = gpu.requirement(demand.resources, ask);
    if (!needed || reserved.gpus.contains(gpu.info.uuid)) return std::nullopt;
    if (needed->alone) needed->bytes = gpu.attainable();
    return {{{as_merit(excess(needed->bytes, gpu.room())), gpu.tenants()}, std::move(*needed)}};
  };
  return search_ranks(
      demand, extent(demand.resources),
      {.for_each_node = nodes_sparing(INT64_MIN),
       .room_on_host = [](const RankLease& lease,
                          const NodeRoom& node) { return fitting(lease, *node.offered, 0, 0); },
       .lease_on = lease_on,
       .merit_of_host =
           [](const NodeRoom& node) { return as_merit(node.memory) - as_merit(node.offered->memory); }});
}

bool LeaseTable::has_host_room(const Ranks& ranks) const {
  Reserved earlier;
  return std::ranges::all_of(ranks, [&](const RankLease& lease) {
    const bool fits = fitting_now(lease, nodes_.at(lease.node), earlier) > 0;
    earlier.add({lease});
    return fits;
  });
}

bool LeaseTable::has_cpus_for(const Resources& each) const {
  return !by_load_.empty() && -by_load_.begin()->first.first >= each.milli_cpus;
}

const ClusterExtent& LeaseTable::extent(const Resources& each) const {
  if (!extent_ || extent_->first != each) extent_.emplace(each, extent_of(nodes_, each));
  return extent_->second;
}

void LeaseTable::hold(HeldLease lease) {
  if (holds(lease.trial)) throw std::logic_error("trial " + std::to_string(lease.trial) + " is leased twice");
  AttemptKey key{lease.trial, lease.attempt};
  for (const auto& rank : lease.ranks) {
    change_node(rank.node, [&](NodeRoom& node) {
      node.milli_cpus += rank.milli_cpus;
      node.memory += rank.memory;
      for (const auto& gpu : rank.gpus) node.gpus[gpu.uuid].hold(key, gpu);
    });
    ++key.rank;
  }
  leases_.emplace(lease.trial, std::move(lease.ranks));
}

void LeaseTable::release(TrialId trial) {
  const auto lease = leases_.extract(trial);
  if (!lease) return;
  for (const auto& rank : lease.mapped()) {
    change_node(rank.node, [&](NodeRoom& node) {
      node.milli_cpus -= rank.milli_cpus;
      node.memory -= rank.memory;
      for (const auto& gpu : rank.gpus) node.gpus.at(gpu.uuid).release(trial);
    });
  }
}

bool LeaseTable::has_leases_on(const std::string& node) const {
  const auto found = nodes_.find(node);
  return found != nodes_.end() && found->second.milli_cpus > 0;
}

}  // namespace perdure
