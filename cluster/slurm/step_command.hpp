#pragma once

#include <string>
#include <vector>

#include "cluster/slurm/job_record.hpp"

// How `srun` is told to give one agent all that the job has on one node. Pure.
namespace perdure::cluster {

/// The command line that runs `agent` as a step called `name`.
std::vector<std::string> step_command(const NodeShare& share, const std::string& name,
                                      const std::vector<std::string>& agent);

/// Leaves out what `srun` would take for options: how the job was asked for, and the head's own step.
std::vector<std::string> step_environment(std::vector<std::string> inherited);

}  // namespace perdure::cluster
