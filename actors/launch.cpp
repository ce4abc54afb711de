#include "actors/launch.hpp"

#include <algorithm>

#include "policy/offer.hpp"
#include "search/placeholders.hpp"

namespace perdure {
namespace {

std::vector<std::string> uuids_of(const Launch& launch) {
  std::vector<std::string> uuids;
  uuids.reserve(launch.gpus.size());
  for (const auto& gpu : launch.gpus) uuids.push_back(gpu.uuid);
  return uuids;
}

/// Ranks are numbered on each node, and nodes by their first rank.
GangPlace place_in_gang(const std::vector<RankLease>& ranks, std::uint32_t rank) {
  GangPlace place{.local_size = 0};
  std::vector<std::string_view> nodes;
  for (std::uint32_t other = 0; other < ranks.size(); ++other) {
    const auto& lease = ranks[other];
    if (std::ranges::find(nodes, lease.node) == nodes.end()) nodes.emplace_back(lease.node);
    if (lease.node != ranks[rank].node) continue;
    if (other == rank) place.local_rank = place.local_size;
    ++place.local_size;
    for (const auto& gpu : lease.gpus) place.gpus.push_back(gpu.uuid);
  }
  place.node_rank = static_cast<std::uint32_t>(std::ranges::find(nodes, ranks[rank].node) - nodes.begin());
  place.nodes = static_cast<std::uint32_t>(nodes.size());
  return place;
}

/// What torchrun sets.
std::vector<Variable> gang_environment(const Launch& launch, const std::string& adapter) {
  const auto& gang = launch.gang;
  const auto text = [](std::uint64_t number) { return std::to_string(number); };
  std::vector<Variable> env{
      {"RANK", text(launch.key.rank)},
      {"WORLD_SIZE", text(launch.world_size)},
      {"LOCAL_RANK", text(gang.local_rank)},
      {"LOCAL_WORLD_SIZE", text(gang.local_size)},
      {"GROUP_RANK", text(gang.node_rank)},
      {"GROUP_WORLD_SIZE", text(gang.nodes)},
      {"ROLE_NAME", "default"},
      {"ROLE_RANK", text(launch.key.rank)},
      {"ROLE_WORLD_SIZE", text(launch.world_size)},
      {"MASTER_ADDR", gang.rendezvous.address},
      {"MASTER_PORT", text(gang.rendezvous.port)},
      {"TORCHELASTIC_RUN_ID", fmt::format("{}.{}", launch.key.trial, launch.key.attempt)},
      {"TORCHELASTIC_RESTART_COUNT", "0"},
      {"TORCHELASTIC_MAX_RESTARTS", "0"},
      {"TORCHELASTIC_USE_AGENT_STORE", "False"}};
  // Gloo would go by the host's name, which often resolves to loopback.
  if (gang.nodes > 1 && !adapter.empty())
    env.push_back({"GLOO_SOCKET_IFNAME", gang.adapter.empty() ? adapter : gang.adapter});
  if (launch.gpus.empty()) return env;
  std::vector<std::ptrdiff_t> own;
  own.reserve(launch.gpus.size());
  for (const auto& gpu : launch.gpus)
    own.push_back(std::ranges::find(gang.gpus, gpu.uuid) - gang.gpus.begin());
  env.push_back({"CUDA_VISIBLE_DEVICES", fmt::to_string(fmt::join(gang.gpus, ","))});
  env.push_back({"PERDURE_GPUS", fmt::to_string(fmt::join(own, ","))});
  return env;
}

std::vector<Variable> default_environment(const Launch& launch) {
  // Each of these libraries would otherwise start a thread for every core of the machine, in every trial.
  const auto threads = std::to_string(std::max(1U, launch.milli_cpus / 1000));
  std::vector<Variable> env{{"OMP_NUM_THREADS", threads},
                            {"MKL_NUM_THREADS", threads},
                            {"OPENBLAS_NUM_THREADS", threads},
                            {"NUMEXPR_NUM_THREADS", threads},
                            {"CUDA_VISIBLE_DEVICES", fmt::to_string(fmt::join(uuids_of(launch), ","))},
                            {"PYTHONUNBUFFERED", "1"}};
  if (!launch.gpus.empty() && (launch.trim || !launch.gpus.front().alone || launch.gpu_memory_is_limit)) {
    // JAX and TensorFlow would otherwise take most of the device, whatever they need.
    env.push_back({"XLA_PYTHON_CLIENT_PREALLOCATE", "false"});
    env.push_back({"TF_FORCE_GPU_ALLOW_GROWTH", "true"});
  }
  return env;
}

std::vector<Variable> shared_paths(const Launch& launch, const RunLayout& layout) {
  std::vector<Variable> paths;
  paths.reserve(launch.shared.size());
  for (const auto& object : launch.shared) paths.push_back({object.name, layout.shared() / object.location});
  return paths;
}

/// Ranks, and programs that are given values by placeholders, depend on their attempt from their first line.
bool can_start_warm(const Launch& launch, const Substitutions& values) {
  if (!launch.warm_start || launch.world_size > 1 || !launch.parse.empty()) return false;
  return expand_command(launch.command, values) == launch.command &&
         expand_env(launch.env, values) == launch.env;
}

}  // namespace

Launch launch_of(const Definition& definition, const TrialRecord& trial, std::uint32_t rank) {
  const auto& settings = definition.settings;
  const auto& attempt = trial.attempts.back();
  const auto& lease = attempt.ranks.at(rank);
  // Such a follower has nothing to say, so its silence means nothing.
  const bool is_mute = rank > 0 && !settings.parse.empty();
  return {.key = {trial.id, attempt.number, rank},
          .world_size = static_cast<std::uint32_t>(attempt.ranks.size()),
          .command = settings.command,
          .env = settings.env,
          .space = parameter_names(settings.space),
          .params = attempt.params.value_or(trial.params),
          .seed = trial.seed,
          .step = attempt.from_step,
          .checkpoint = attempt.source,
          .restarts = trial.restarts,
          .milli_cpus = lease.milli_cpus,
          .parse = is_mute ? std::vector<Pattern>() : settings.parse,
          .metric = settings.metric,
          .hang_timeout = is_mute ? std::nullopt : settings.failure.hang_timeout,
          .memory = lease.memory,
          .memory_is_limit = settings.resources.memory.has_value(),
          .gpus = lease.gpus,
          .gpu_memory_is_limit = is_limit(settings.resources.gpu_memory),
          .trim = lease.trim,
          .shared = definition.shared,
          .incarnation = lease.incarnation,
          .gang = attempt.ranks.size() > 1 ? place_in_gang(attempt.ranks, rank) : GangPlace{},
          .warm_start = settings.warm_start};
}

ProcessSpec process_spec_of(const Launch& launch, const RunLayout& layout,
                            const std::filesystem::path& working_directory, const std::string& adapter) {
  const Substitutions values{.space = launch.space,
                             .params = launch.params,
                             .params_file = layout.params_file(launch.key),
                             .trial_dir = layout.trial_dir(launch.key.trial, launch.restarts),
                             .shared = shared_paths(launch, layout)};
  auto env = default_environment(launch);
  if (launch.world_size > 1) std::ranges::move(gang_environment(launch, adapter), std::back_inserter(env));
  std::ranges::move(expand_env(launch.env, values), std::back_inserter(env));
  return {.key = launch.key,
          .world_size = launch.world_size,
          .command = expand_command(launch.command, values),
          .env = std::move(env),
          .directory = working_directory,
          .log_file = layout.log(launch.key),
          .trial_dir = values.trial_dir,
          .params_file =
              mentions_placeholder("params_file", launch.command, launch.env) ? values.params_file : "",
          .params = launch.params,
          .seed = launch.seed,
          .step = launch.step,
          .checkpoint = launch.checkpoint ? layout.checkpoint(*launch.checkpoint).string() : "",
          .parse = launch.parse,
          .metric = launch.metric,
          .memory = launch.memory,
          .memory_is_limit = launch.memory_is_limit,
          .gpus = uuids_of(launch),
          .shared = values.shared,
          .warm_start = can_start_warm(launch, values)};
}

}  // namespace perdure
