#pragma once

#include <cstdint>
#include <map>
#include <perdure/schema/settings.hpp>
#include <span>
#include <string>
#include <vector>

#include "cluster/slurm/job_record.hpp"

// Whether trials fit in what a job was granted. Pure.
namespace perdure::cluster {

struct UsableShares {
  std::vector<NodeShare> shares{};
  /// How many ranks each of those nodes can hold.
  std::map<std::string, std::uint64_t> ranks{};
  /// Of the nodes that are left out, in whole sentences.
  std::vector<std::string> notes{};
};

/// The nodes that can hold a rank. Throws InputError if together they cannot hold one trial.
UsableShares usable_shares(std::span<const NodeShare> shares, const Resources& wanted, const SlurmSite& site);

}  // namespace perdure::cluster
