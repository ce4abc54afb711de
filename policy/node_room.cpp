#include "policy/node_room.hpp"

#include <algorithm>
#include <array>

#include "policy/offer.hpp"

namespace perdure {
namespace {

using Sizes = std::vector<std::uint64_t>;

constexpr std::array gpu_measures{&GpuExtent::capacity, &GpuExtent::usable, &GpuExtent::attainable};

bool is_candidate(const GpuRoom& gpu, const Resources& wanted) {
  return gpu.status().health != GpuHealth::quarantined && suits(gpu.info, wanted);
}

std::uint64_t slots_on(const GpuRoom& gpu, const Resources& each) {
  if (!is_candidate(gpu, each)) return 0;
  if (gpu.status().exclusive || each.gpu_memory.kind == GpuMemoryKind::all) return 1;
  const auto limit = gpu_memory_limit(each.gpu_memory, gpu.info.capacity).value_or(1);
  return std::min<std::uint64_t>(each.max_trials_per_gpu,
                                 gpu.info.capacity / std::max<std::uint64_t>(limit, 1));
}

std::uint64_t ranks_on_host(const NodeInfo& node, const Resources& each) {
  const std::uint64_t ranks = node.milli_cpus / each.milli_cpus;
  return each.memory ? std::min(ranks, node.memory / *each.memory) : ranks;
}

struct RankCount {
  std::uint64_t in_all;
  std::uint64_t of_one_trial;  // They never share a GPU.
};

RankCount count_ranks(const NodeRoom& node, const Resources& each) {
  const auto on_host = ranks_on_host(*node.offered, each);
  if (each.gpus == 0) return {on_host, std::min<std::uint64_t>(on_host, each.num_workers)};
  std::uint64_t slots = 0;
  std::uint64_t devices = 0;
  for (const auto& info : node.offered->gpus) {
    const auto here = slots_on(node.gpus.at(info.uuid), each);
    slots += here;
    devices += here > 0 ? 1 : 0;
  }
  if (devices < each.gpus) return {0, 0};
  return {std::min(on_host, slots / each.gpus),
          std::min({on_host, devices / each.gpus, std::uint64_t{each.num_workers}})};
}

/// Adds what a first, second and further rank could have of the node's devices. Of a rank's several, the
/// smallest counts.
void add_gpu_sizes(Sizes& by_rank, const NodeRoom& node, const Resources& each,
                   std::uint64_t GpuExtent::* measure) {
  Sizes sizes;
  for (const auto& info : node.offered->gpus) {
    const auto& gpu = node.gpus.at(info.uuid);
    if (!suits(info, each)) continue;
    const GpuExtent extent{info.capacity, is_candidate(gpu, each) ? info.capacity : 0,
                           gpu.is_usable() ? gpu.attainable() : 0};
    sizes.push_back(extent.*measure);
  }
  std::ranges::sort(sizes, std::greater());
  const auto ranks = std::min<std::uint64_t>(sizes.size() / each.gpus, ranks_on_host(*node.offered, each));
  for (std::uint64_t rank = 1; rank <= ranks; ++rank) by_rank.push_back(sizes[rank * each.gpus - 1]);
}

std::uint64_t nth_largest(Sizes sizes, std::uint32_t place) {
  if (sizes.size() < place) return 0;
  std::ranges::nth_element(sizes, sizes.begin() + place - 1, std::greater());
  return sizes[place - 1];
}

}  // namespace

std::uint64_t share_of(const NodeInfo& node, const Resources& each) {
  return node.memory / std::max(node.milli_cpus, each.milli_cpus) * each.milli_cpus;
}

ClusterExtent extent_of(const NodeRooms& nodes, const Resources& each) {
  ClusterExtent extent;
  std::uint64_t ranks = 0;
  Sizes memory;
  std::array<Sizes, gpu_measures.size()> gpus;
  for (const auto& [name, node] : nodes) {
    if (!node.offered) continue;
    const auto count = count_ranks(node, each);
    ranks += count.in_all;
    extent.nodes += count.in_all > 0 ? 1 : 0;
    for (std::uint64_t rank = 1; rank <= count.of_one_trial; ++rank)
      memory.push_back(node.offered->memory / rank);
    extent.least_share = std::min(extent.least_share, share_of(*node.offered, each));
    extent.gpus += node.offered->gpus.size();
    for (std::size_t measure = 0; each.gpus > 0 && measure < gpus.size(); ++measure)
      add_gpu_sizes(gpus.at(measure), node, each, gpu_measures.at(measure));
  }
  extent.trials = memory.size() < each.num_workers ? 0 : ranks / each.num_workers;
  extent.memory = nth_largest(std::move(memory), each.num_workers);
  for (std::size_t measure = 0; measure < gpus.size(); ++measure)
    extent.gpu.*gpu_measures.at(measure) = nth_largest(std::move(gpus.at(measure)), each.num_workers);
  return extent;
}

}  // namespace perdure
