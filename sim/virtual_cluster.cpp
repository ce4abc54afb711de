#include "sim/virtual_cluster.hpp"

#include <cmath>

#include "policy/offer.hpp"
#include "policy/placement.hpp"
#include "sim/virtual_launcher.hpp"

namespace perdure::sim {
namespace {

SimulatedCluster checked(SimulatedCluster cluster) {
  const bool cpus_in_range = cluster.cpus_per_node > 0 && cluster.cpus_per_node <= 1e6;
  if (cluster.nodes == 0 || !cpus_in_range) {
    throw InputError("a simulated cluster needs a node, and between 0 and a million CPUs on each.");
  }
  if (cluster.agents > cluster.nodes)
    throw InputError("a simulated cluster's agents are some of its nodes. Raise `nodes`, or lower `agents`.");
  const auto is_sound = [](const SimulatedGpu& gpu) { return gpu.memory > 2 * gpu.context; };
  if (!std::ranges::all_of(cluster.gpus, is_sound) ||
      cluster.gpu_look_interval < std::chrono::milliseconds(1)) {
    throw InputError(
        "a simulated GPU needs memory for two contexts, and a gpu_look_interval of a millisecond or more.");
  }
  return cluster;
}

}  // namespace

VirtualCluster::VirtualCluster(Simulation& simulation, SimulatedCluster model, std::uint64_t run,
                               Named& named)
    : model_(checked(std::move(model))), run_(run) {
  auto& nodes = model_.name.empty() ? gpus_ : named[model_.name];
  for (auto node = nodes.size(); node < model_.nodes; ++node) {
    auto& gpus = nodes.emplace_back();
    for (const auto& gpu : model_.gpus) {
      const auto index = static_cast<std::uint32_t>(gpus.size());
      const GpuInfo info{fmt::format("GPU-{}-{}", node, index), index, "Simulated GPU", gpu.memory};
      gpus.push_back(std::make_shared<VirtualGpu>(simulation, info, gpu,
                                                  RandomStream(simulation.seed(), run_, info.uuid)));
    }
  }
  if (!model_.name.empty()) gpus_ = nodes;
}

VirtualDevices VirtualCluster::devices_of(std::size_t node) const {
  const auto name = node_name(node);
  return VirtualDevices({.name = name,
                         .milli_cpus = milli_cpus(),
                         .memory = model_.memory_per_node,
                         .own_disk = node >= own_nodes() && model_.transfer_time,
                         .address = name},
                        gpus_.at(node), run_);
}

void VirtualCluster::check_room(const Resources& wanted) const {
  if (wanted.milli_cpus > milli_cpus())
    throw InputError("resources.cpus is more than a node of the simulated cluster has. Raise cpus_per_node.");
  auto one_rank = wanted;
  one_rank.num_workers = 1;
  if (const auto problem = find_unmet_request(one_rank, devices_of(0).inventory()))
    throw InputError("on the simulated cluster, " + *problem);
  LeaseTable table;
  for (std::size_t node = 0; node < model_.nodes; ++node) table.add_node(devices_of(node).inventory());
  if (table.extent(wanted).trials == 0)
    throw InputError("the simulated cluster has no room for all the ranks of a trial. Give it more nodes.");
}

void VirtualCluster::mend_gpus(std::size_t node) const {
  std::ranges::for_each(gpus_.at(node), &VirtualGpu::mend);
}

std::uint32_t VirtualCluster::milli_cpus() const {
  return static_cast<std::uint32_t>(std::lround(model_.cpus_per_node * 1000));
}

}  // namespace perdure::sim
