#include "cli/run/offered_machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <perdure/input_error.hpp>
#include <sstream>

#include "cli/views/text.hpp"
#include "experiment_file/scalars.hpp"
#include "host/cpus.hpp"
#include "policy/offer.hpp"

namespace perdure {
namespace {

std::uint64_t read_memory_flag(const std::string& text) {
  if (const auto bytes = parse_bytes(text); bytes > 0U) return *bytes;
  throw InputError(fmt::format("--memory: `{}` is not a size above 0. Give it with its unit, as in 16GiB.",
                               printable(text)));
}

std::vector<std::string> read_gpus_flag(const std::string& text) {
  std::vector<std::string> names;
  std::istringstream list(text + ",");
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  if (std::ranges::none_of(names, &std::string::empty)) return names;
  throw InputError(fmt::format("--gpus: `{}` is not a list of GPUs. Give indices or UUIDs, as in --gpus 0,1.",
                               printable(text)));
}

std::optional<std::string> note_on_hidden_gpus(const HardwareOptions& hardware, const Settings& settings) {
  if (settings.resources.gpus > 0) return std::nullopt;
  if (hardware.gpus)
    return "--gpus has no effect, since trials ask for no GPU. Set resources.gpus to use them.";
  const auto& env = settings.env;
  if (has_nvidia_device() && std::ranges::find(env, "CUDA_VISIBLE_DEVICES", &Variable::name) == env.end())
    return "this machine's GPUs are hidden from trials. Set resources.gpus to use them.";
  return std::nullopt;
}

/// Refuses a request that is wrong whatever machines there may be.
void check_on_the_largest_machine(const Resources& rank) {
  constexpr auto plenty = std::uint64_t{1} << 60;
  const NodeInfo largest{.milli_cpus = rank.milli_cpus,
                         .memory = plenty,
                         .gpus = std::vector(rank.gpus, GpuInfo{.capacity = plenty})};
  if (const auto unmet = find_unmet_request(rank, largest)) throw InputError(*unmet);
}

}  // namespace

MachineShare requested_share(std::optional<double> cpus, const HardwareOptions& hardware) {
  MachineShare share{milli_cpus_to_offer(cpus)};
  if (hardware.memory) share.memory = read_memory_flag(*hardware.memory);
  if (hardware.gpus) share.gpus = read_gpus_flag(*hardware.gpus);
  return share;
}

LocalMachine open_share(const MachineShare& share, bool cpus_are_chosen, const Resources& wanted) {
  if (share.milli_cpus >= wanted.milli_cpus) return open_local_machine(share, wanted);
  throw UnfitMachine(
      fmt::format("resources.cpus asks for {:g} CPUs for each trial, but {} {:g}. Lower it, or raise --cpus.",
                  wanted.milli_cpus / 1000.0, cpus_are_chosen ? "--cpus gives" : "this process may use",
                  share.milli_cpus / 1000.0));
}

Resources for_one_rank(Resources wanted) {
  wanted.num_workers = 1;
  return wanted;
}

LocalMachine offered_machine(std::optional<double> cpus, const HardwareOptions& hardware,
                             const Settings& settings) {
  auto machine = open_share(requested_share(cpus, hardware), cpus.has_value(), settings.resources);
  if (auto note = note_on_hidden_gpus(hardware, settings)) machine.notes.push_back(std::move(*note));
  return machine;
}

LocalMachine machine_for_session(const SessionOptions& options, const Settings& settings) {
  const bool runs_none =
      requested_share(options.cpus, options.hardware).milli_cpus == 0 || options.cluster.slurm;
  if (!options.cluster.has_agents()) {
    if (runs_none)
      throw InputError("--cpus 0 leaves trials nowhere to run. Raise it, or add --listen or --slurm.");
    return offered_machine(options.cpus, options.hardware, settings);
  }
  auto for_a_node = settings;
  for_a_node.resources = for_one_rank(settings.resources);
  check_on_the_largest_machine(for_a_node.resources);
  if (runs_none) return {};
  try {
    return offered_machine(options.cpus, options.hardware, for_a_node);
  } catch (const UnfitMachine& unfit) {
    // What follows is advice for a machine that is the only one.
    const std::string_view why = unfit.what();
    return {.notes = {fmt::format("trials will run only on agents, since here {}.",
                                  why.substr(0, why.find(". ")))}};
  }
}

}  // namespace perdure
