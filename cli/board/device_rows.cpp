#include <fmt/format.h>

#include <algorithm>

#include "cli/board/board_rows.hpp"
#include "cli/views/gpu_text.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"

namespace perdure {
namespace {

constexpr std::size_t most_holders = 16;

struct Holder {
  TrialId trial = 0;
  std::uint64_t bytes = 0;
};

/// A GPU, or a node's own memory.
struct Occupied {
  std::string label;
  std::uint64_t capacity = 0;
  std::vector<Holder> holders{};
  std::uint64_t strangers = 0;
  std::string trouble{};

  [[nodiscard]] std::uint64_t held() const {
    std::uint64_t total = 0;
    for (const auto& holder : holders) total += holder.bytes;
    return total;
  }
};

template <class Visit>
void for_each_running_rank(const RunState& state, Visit visit) {
  for (const auto& [trial, checkpoints] : state.trials) {
    if (trial.state != TrialState::running) continue;
    for (const auto& rank : trial.attempts.back().ranks) visit(trial.id, trial.attempts.back(), rank);
  }
}

std::vector<Occupied> gpus_in(const Scene& scene) {
  std::map<GpuStatuses::key_type, std::vector<Holder>> leases;
  for_each_running_rank(scene.state, [&](TrialId id, const AttemptRecord& attempt, const RankLease& rank) {
    for (const auto& gpu : rank.gpus)
      leases[{rank.node, gpu.uuid}].push_back({id, latest_size(gpu, attempt)});
  });
  const bool with_nodes = spans_nodes(scene.state);
  std::vector<Occupied> gpus;
  for (const auto& gpu : scene.state.gpus) {
    const auto node = scene.state.nodes.find(gpu.node);
    if (node != scene.state.nodes.end() && !is_attached(node->second.state)) continue;
    auto& device = gpus.emplace_back(Occupied{gpu_label(gpu, with_nodes), gpu.capacity,
                                              std::move(leases[{gpu.node, gpu.uuid}]), gpu.withheld});
    if (const auto troubles = gpu_troubles(gpu); !troubles.empty()) device.trouble = troubles.front();
    const auto status = scene.gpus.find({gpu.node, gpu.uuid});
    if (status == scene.gpus.end()) continue;
    device.strangers = status->second.outside + status->second.rivals.claimed + status->second.returning;
    device.holders.clear();
    for (const auto& claim : status->second.claims) device.holders.push_back({claim.key.trial, claim.bytes});
  }
  return gpus;
}

/// A trial is shown with its peak here, since its first lease of host memory is only an even share.
std::vector<Occupied> hosts_in(const Scene& scene) {
  std::map<std::string, Occupied> by_node;
  for_each_running_rank(scene.state, [&](TrialId id, const AttemptRecord& attempt, const RankLease& rank) {
    const auto agent = scene.state.nodes.find(rank.node);
    auto& host = by_node[rank.node];
    host.label = spans_nodes(scene.state) ? "RAM of " + printable(rank.node) : "RAM";
    host.capacity = agent != scene.state.nodes.end() ? agent->second.memory : rank.most_memory;
    host.holders.push_back({id, attempt.host_memory.level.peak});
  });
  std::vector<Occupied> hosts;
  for (auto& [node, host] : by_node) {
    if (host.capacity > 0) hosts.push_back(std::move(host));
  }
  return hosts;
}

std::string holders_text(const Occupied& device) {
  std::vector<std::string> parts;
  for (const auto& [trial, bytes] : device.holders) {
    if (parts.size() == most_holders) break;
    parts.push_back(bytes > 0 ? fmt::format("#{} {}", trial, bytes_text(bytes)) : fmt::format("#{}", trial));
  }
  if (device.holders.size() > most_holders)
    parts.push_back(fmt::format("{} more", device.holders.size() - most_holders));
  if (device.strangers > 0) parts.push_back("others " + bytes_text(device.strangers));
  return parts.empty() ? "idle" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

BoardSection devices_section(const Scene& scene, std::size_t most, const Screen& screen) {
  auto devices = gpus_in(scene);
  std::ranges::move(hosts_in(scene), std::back_inserter(devices));
  if (devices.size() > most)
    std::ranges::stable_partition(devices, [](const Occupied& each) { return !each.trouble.empty(); });
  BoardSection section{"Memory", devices.size()};
  devices.resize(std::min(most, devices.size()));
  for (const auto& device : devices) {
    const auto use =
        fmt::format("{} of {}", bytes_text(device.held() + device.strangers), bytes_text(device.capacity));
    section.rows.push_back(
        {{device.label},
         {use},
         {device.trouble.empty() ? holders_text(device) : device.trouble + "; " + holders_text(device),
          device.trouble.empty() ? Tint::plain : Tint::caution}});
  }
  section.rows = align_cells(std::move(section.rows));
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const auto& device = devices[index];
    const auto share = [&](std::uint64_t bytes) {
      return static_cast<double>(bytes) / static_cast<double>(std::max<std::uint64_t>(device.capacity, 1));
    };
    auto bar = bar_of({{share(device.held()), Tint::busy}, {share(device.strangers), Tint::caution}},
                      std::min<std::size_t>(screen.columns / 8, 20), screen);
    bar.insert(bar.begin(), Tinted{"  "});
    auto& row = section.rows[index];
    row.insert(row.begin() + 1, bar.begin(), bar.end());
  }
  return section;
}

std::string gpu_totals_text(const Scene& scene) {
  const auto gpus = gpus_in(scene);
  if (gpus.empty()) return {};
  std::uint64_t held = 0;
  std::uint64_t capacity = 0;
  for (const auto& gpu : gpus) {
    held += gpu.held();
    capacity += gpu.capacity;
  }
  return fmt::format("{} of {} leased on {}", bytes_text(held), bytes_text(capacity),
                     counted(gpus.size(), "GPU"));
}

}  // namespace perdure
