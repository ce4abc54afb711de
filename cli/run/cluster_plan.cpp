#include "cli/run/cluster_plan.hpp"

#include <fmt/format.h>

#include <perdure/input_error.hpp>

#include "cli/views/text.hpp"

namespace perdure {
namespace {

/// Under `--slurm`, what is said of the hardware is said of each node's.
std::vector<std::string> flags_for_each_node(const SessionOptions& options) {
  std::vector<std::string> flags;
  if (options.cpus > 0.0) flags.push_back(fmt::format("--cpus={}", *options.cpus));
  if (options.hardware.memory) flags.push_back("--memory=" + *options.hardware.memory);
  if (options.hardware.gpus) flags.push_back("--gpus=" + *options.hardware.gpus);
  if (options.cluster.copy) flags.emplace_back("--copy");
  return flags;
}

std::unique_ptr<cluster::SlurmJob> slurm_job_for(const SessionOptions& options, const Settings& settings) {
  if (!options.cluster.slurm) return nullptr;
  if (options.cpus > 0.0 && *options.cpus * 1000 < settings.resources.milli_cpus)
    throw InputError("--cpus gives each node less than resources.cpus asks for. Raise it, or leave it out.");
  cluster::SlurmOptions slurm{options.cluster.requeue, flags_for_each_node(options)};
  // The file is there before they start, so a node that lacks it must be given it in another way.
  slurm.agent_arguments.emplace_back("--no-wait");
  return std::make_unique<cluster::SlurmJob>(std::move(slurm), settings);
}

cluster::OpenPort open_listening_port(const std::string& typed, std::uint16_t earlier_port) {
  const auto wanted = cluster::parse_host_port(typed);
  if (!wanted) {
    throw InputError(
        fmt::format("--listen: `{}` is not HOST:PORT. Write 0.0.0.0:7000 for every interface, [ADDRESS]:7000 "
                    "for IPv6, or port 0 for any that is free.",
                    printable(typed)));
  }
  try {
    return cluster::open_port(*wanted, earlier_port);
  } catch (const std::runtime_error& error) {
    throw InputError(
        fmt::format("--listen: cannot listen on {}: {}. Give an address of this machine and a free port, or "
                    "port 0 for any.",
                    printable(typed), error.what()));
  }
}

}  // namespace

std::optional<ClusterPlan> plan_cluster(const SessionOptions& options, const Settings& settings,
                                        const RunLayout& layout) {
  if (!options.cluster.has_agents()) return std::nullopt;
  auto slurm = slurm_job_for(options, settings);
  cluster::NameBook names(layout.cluster());
  // In a job it is not known which networks the nodes share, and another job may have any fixed port.
  auto port = open_listening_port(options.cluster.listen.value_or("0.0.0.0:0"), names.port());
  return ClusterPlan{std::move(slurm), std::move(names), std::move(port)};
}

std::string flags_to_resume_with(const SessionOptions& options) {
  std::string flags;
  if (options.cluster.listen) flags += " --listen " + shell_quote(*options.cluster.listen);
  if (options.cluster.listen && options.cpus == 0.0) flags += " --cpus 0";
  if (!options.cluster.slurm) return flags;
  flags += options.cluster.requeue ? " --slurm --requeue" : " --slurm";
  for (const auto& flag : flags_for_each_node(options)) flags += " " + shell_quote(flag);
  return flags;
}

}  // namespace perdure
