#include "cli/views/gpu_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/views/node_text.hpp"
#include "cli/views/text.hpp"
#include "messages/bytes.hpp"

namespace perdure {
namespace {

/// "GPU 0 (6.0 GiB), GPU 1 (6.0 GiB, alone)", each with its node if the ranks are on several; a device that
/// is not known goes by its UUID. Empty for an attempt with none.
std::string leases_text(const std::vector<RankLease>& ranks, const std::vector<GpuCondition>& known) {
  constexpr std::size_t most_leases = 8;
  const bool with_nodes =
      std::ranges::any_of(ranks, [&](const RankLease& rank) { return rank.node != ranks.front().node; });
  std::vector<std::string> parts;
  std::size_t count = 0;
  for (const auto& rank : ranks) {
    for (const auto& lease : rank.gpus) {
      if (++count > most_leases) continue;
      const auto gpu = std::ranges::find_if(
          known, [&](const GpuCondition& each) { return each.uuid == lease.uuid && each.node == rank.node; });
      parts.push_back(fmt::format("{} ({}{})",
                                  gpu == known.end() ? printable(lease.uuid) : gpu_label(*gpu, with_nodes),
                                  bytes_text(lease.bytes), lease.alone ? ", alone" : ""));
    }
  }
  if (count > most_leases) parts.push_back(fmt::format("and {} more", count - most_leases));
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

bool spans_nodes(const RunState& state) {
  const auto is_elsewhere = [&](const GpuCondition& gpu) { return gpu.node != state.gpus.front().node; };
  return !state.nodes.empty() || std::ranges::any_of(state.gpus, is_elsewhere);
}

std::string gpu_label(const GpuCondition& gpu, bool with_node) {
  return fmt::format("GPU {}{}", gpu.index, with_node ? " of " + printable(gpu.node) : "");
}

std::string places_text(const std::vector<RankLease>& ranks, const std::vector<GpuCondition>& gpus,
                        bool with_nodes) {
  const auto leases = leases_text(ranks, gpus);
  if (with_nodes)
    return fmt::format(" on {}{}{}", nodes_of_ranks_text(ranks), leases.empty() ? "" : " with ", leases);
  const auto size = ranks.size() > 1 ? fmt::format(" as {} ranks", ranks.size()) : "";
  return leases.empty() ? size : fmt::format("{} on {}", size, leases);
}

std::uint64_t latest_size(const GpuLease& lease, const AttemptRecord& attempt) {
  const auto ceiling = attempt.gpu_memory.level.ceiling;
  return ceiling > 0 && attempt.ranks.front().trim ? std::min(lease.bytes, ceiling) : lease.bytes;
}

std::vector<std::string> gpu_troubles(const GpuCondition& gpu) {
  constexpr std::size_t longest_reason = 300;
  const auto reason = gpu.detail.empty() ? "" : ": " + shorten(printable(gpu.detail), longest_reason);
  // What it holds no longer matters.
  if (gpu.health == GpuHealth::quarantined) return {"is quarantined for the rest of the session" + reason};
  std::vector<std::string> troubles;
  if (gpu.health == GpuHealth::busy) troubles.push_back("is busy" + reason);
  if (gpu.withheld > 0) {
    troubles.push_back(fmt::format("has {} of its {} withheld, which ended attempts have not given back",
                                   bytes_text(gpu.withheld), bytes_text(gpu.capacity)));
  }
  return troubles;
}

std::string gpus_paragraph(const RunState& state, bool running) {
  constexpr std::size_t most_troubles = 32;
  const bool with_nodes = spans_nodes(state);
  std::string text;
  std::size_t count = 0;
  for (const auto& gpu : state.gpus) {
    for (const auto& trouble : gpu_troubles(gpu)) {
      if (++count > most_troubles) continue;
      text += fmt::format("  {} ({}) {}\n", gpu_label(gpu, with_nodes), printable(gpu.name), trouble);
    }
  }
  if (count > most_troubles) text += fmt::format("  And {} more.\n", count - most_troubles);
  if (text.empty()) return text;
  return (running ? "GPUs:\n" : "GPUs, as last seen:\n") + text;
}

}  // namespace perdure
