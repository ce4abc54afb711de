#include "cluster/slurm/shares.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <perdure/input_error.hpp>

#include "host/machine_memory.hpp"

namespace perdure::cluster {
namespace {

struct RankRoom {
  std::uint64_t ranks = 0;
  /// What there is least of, and how to ask for more.
  std::string limit;
  std::string_view remedy;
};

RankRoom room_in(const NodeShare& share, const Resources& wanted, const SlurmSite& site) {
  RankRoom room{std::uint64_t{share.cpus} * 1000 / std::max(wanted.milli_cpus, 1U),
                fmt::format("resources.cpus is {:g}, and the job has {} on {}", wanted.milli_cpus / 1000.0,
                            share.cpus, share.node),
                "--cpus-per-task"};
  const auto memory = memory_for_trials(share.memory);
  if (wanted.memory > 0U && memory > 0 && memory / *wanted.memory < room.ranks) {
    room = {memory / *wanted.memory,
            fmt::format("resources.memory is {} MiB, and the job leaves trials {} MiB on {}",
                        *wanted.memory >> 20, memory >> 20, share.node),
            "--mem"};
  }
  // Where Slurm hands out no GPUs, only the agent can tell what its node has.
  if (wanted.gpus > 0 && site.manages_gpus && share.gpus / wanted.gpus < room.ranks) {
    room = {
        share.gpus / wanted.gpus,
        fmt::format("resources.gpus is {}, and the job has {} on {}", wanted.gpus, share.gpus, share.node),
        "--gpus-per-node"};
  }
  return room;
}

}  // namespace

UsableShares usable_shares(std::span<const NodeShare> shares, const Resources& wanted,
                           const SlurmSite& site) {
  if (shares.empty()) throw InputError("--slurm: scontrol lists no node for this job. Is it still running?");
  UsableShares usable;
  std::uint64_t ranks = 0;
  for (const auto& share : shares) {
    const auto room = room_in(share, wanted, site);
    ranks += room.ranks;
    if (room.ranks > 0) {
      usable.shares.push_back(share);
      usable.ranks[share.node] = room.ranks;
    } else {
      usable.notes.push_back(fmt::format("Note: no trial fits on {}: {}.", share.node, room.limit));
    }
  }
  if (ranks >= wanted.num_workers) return usable;
  const auto room = room_in(shares.front(), wanted, site);
  const auto shortage = ranks == 0 ? std::string("no trial fits in this job")
                                   : fmt::format("resources.num_workers is {}, but this job has room for {}",
                                                 wanted.num_workers, ranks);
  throw InputError(
      fmt::format("--slurm: {}: {}. Ask Slurm for more, as with {}.", shortage, room.limit, room.remedy));
}

}  // namespace perdure::cluster
