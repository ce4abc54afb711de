#include "cli/agent/agent_node.hpp"

#include <fmt/format.h>

#include <tuple>

#include "cli/run/offered_machine.hpp"
#include "cli/views/phrases.hpp"
#include "cluster/net/address.hpp"
#include "cluster/slurm/slurm_job.hpp"
#include "host/thread_pool.hpp"
#include "messages/bytes.hpp"
#include "runtime/local_world.hpp"

namespace perdure {
namespace {

template <class Amount>
std::optional<Amount> lesser(std::optional<Amount> one, std::optional<Amount> other) {
  return one && other ? std::min(one, other) : std::max(one, other);
}

LocalMachine open_agent_machine(const AgentNodeOptions& options) {
  const auto grant = cluster::slurm_grant().value_or(cluster::SlurmGrant{});
  const auto cpus = lesser(options.flags.cpus, grant.cpus);
  auto share = requested_share(cpus, options.flags.hardware);
  const bool is_cut = cpus < options.flags.cpus || (grant.memory && grant.memory < share.memory);
  share.memory = lesser(share.memory, grant.memory);
  auto machine = open_share(share, cpus.has_value(), for_one_rank(options.welcome.resources));
  if (is_cut)
    machine.notes.emplace_back("--cpus or --memory is above what Slurm has granted here, so that stands.");
  return machine;
}

cluster::Ask asking_through(cluster::Uplink& uplink) {
  return [&uplink](std::string question) { return uplink.ask(std::move(question)); };
}

cluster::AgentFiles open_files(const AgentNodeOptions& options, const LocalMachine& machine) {
  return cluster::open_agent_files(
      {.work_directory = options.work_directory,
       .always_copy = options.flags.copy,
       .ask = asking_through(options.uplink),
       .say = options.say},
      make_process_launcher(launcher_options_for(machine, find_keeper(), options.run_tag)));
}

NodeSession node_session_for(const AgentNodeOptions& options) {
  const auto& say = options.say;
  return {.uses_gpus = options.welcome.resources.gpus > 0,
          .agent = AgentTerms{options.welcome.cluster, options.welcome.shutdown_grace},
          .on_restart =
              [say](Role role, std::uint64_t, const std::string& failure) {
                say(fmt::format("Restarted the {} actor: {}", name_of(role), failure));
              },
          .on_disowned =
              [say](std::size_t processes) {
                if (processes > 0)
                  say(fmt::format("The head had given up on this node. Ending {} and joining again.",
                                  counted(processes, "stale process", "es")));
              },
          .on_end = options.on_end};
}

auto terms_of(const Welcome& welcome) {
  return std::tie(welcome.node, welcome.resources);
}

std::string describe_offer(const NodeInfo& node) {
  const auto gpus = node.gpus.size();
  return fmt::format(
      "Offering {}{} and {} of memory. {}", cpus_text(node.milli_cpus),
      gpus == 0 ? "" : ", " + counted(gpus, "GPU"), bytes_text(node.memory),
      node.own_disk ? "Files are copied to and from the head." : "The run's directory is shared.");
}

}  // namespace

AgentNode::AgentNode(const AgentNodeOptions& options)
    : uplink_(options.uplink),
      welcome_(options.welcome),
      system_(make_actor_system(1)),
      clock_(make_system_clock()),
      machine_(open_agent_machine(options)),
      files_(open_files(options, machine_)),
      devices_(placed_at(
          {welcome_.node, files_.own_disk, options.address, cluster::adapter_for_gangs(options.address)},
          std::move(machine_.devices))),
      executor_(make_thread_pool()),
      tree_(*system_,
            {*clock_,
             *executor_,
             uplink_,
             {*files_.launcher, *devices_, files_.layout, files_.working_directory}},
            node_session_for(options)) {
  for (const auto& note : machine_.notes) options.say("Note: " + note);
  options.say(describe_offer(devices_->inventory()));
}

AgentNode::~AgentNode() {
  uplink_.attach_node(welcome_.node, nullptr);
  // The processes go before the leases that the devices hold for them.
  files_.launcher.reset();
}

bool AgentNode::suits(const Welcome& welcome) {
  if (welcome.session == welcome_.session) return true;
  if (terms_of(welcome) != terms_of(welcome_) || !cluster::files_still_suit(files_, asking_through(uplink_)))
    return false;
  welcome_ = welcome;
  return true;
}

}  // namespace perdure
