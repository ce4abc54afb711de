#pragma once

#include <memory>
#include <string>

#include "cli/run/commands.hpp"
#include "cluster/net/name_book.hpp"
#include "cluster/net/open_port.hpp"
#include "cluster/slurm/slurm_job.hpp"

namespace perdure {

/// What `--listen` and `--slurm` come to.
struct ClusterPlan {
  /// Null without `--slurm`.
  std::unique_ptr<cluster::SlurmJob> slurm;
  cluster::NameBook names;
  cluster::OpenPort port;
};

/// Nothing without either flag. Opens the port, but changes no file. Throws InputError.
std::optional<ClusterPlan> plan_cluster(const SessionOptions& options, const Settings& settings,
                                        const RunLayout& layout);

/// What `resume` needs to run on the same cluster, with a space before each word.
std::string flags_to_resume_with(const SessionOptions& options);

}  // namespace perdure
