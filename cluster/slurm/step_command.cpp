#include "cluster/slurm/step_command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace perdure::cluster {
namespace {

/// Sites add variables of their own, such as SLURM_TMPDIR, so only known ones are left out.
constexpr std::array srun_option_prefixes{"SRUN_",
                                          "SLURM_BCAST",
                                          "SLURM_CPU",
                                          "SLURM_DIST",
                                          "SLURM_EXACT",
                                          "SLURM_EXCLUSIVE",
                                          "SLURM_EXIT_",
                                          "SLURM_EXPORT_ENV",
                                          "SLURM_GPU",
                                          "SLURM_GRES",
                                          "SLURM_HINT",
                                          "SLURM_HOSTFILE",
                                          "SLURM_JOB_NUM_NODES",
                                          "SLURM_LABELIO",
                                          "SLURM_MEM_",
                                          "SLURM_NNODES",
                                          "SLURM_NPROCS",
                                          "SLURM_NTASKS",
                                          "SLURM_OVERCOMMIT",
                                          "SLURM_PTY",
                                          "SLURM_SIGNAL",
                                          "SLURM_STD",
                                          "SLURM_STEP",
                                          "SLURM_TASKS_",
                                          "SLURM_THREAD",
                                          "SLURM_TIMELIMIT",
                                          "SLURM_TRES_",
                                          "PMI_",
                                          "PMIX_"};

/// Trials inherit the agent's environment. From these, Lightning, JAX, TensorFlow and others would conclude
/// that each trial is rank 0 of 1 in a job of its own, and some would requeue it.
constexpr std::array task_variables{"SLURM_GTIDS",
                                    "SLURM_LOCALID",
                                    "SLURM_NNODES",
                                    "SLURM_NODEID",
                                    "SLURM_NPROCS",
                                    "SLURM_NTASKS",
                                    "SLURM_PROCID",
                                    "SLURM_STEP_NODELIST",
                                    "SLURM_STEP_NUM_NODES",
                                    "SLURM_STEP_NUM_TASKS",
                                    "SLURM_STEP_TASKS_PER_NODE",
                                    "SLURM_TASKS_PER_NODE"};

}  // namespace

std::vector<std::string> step_command(const NodeShare& share, const std::string& name,
                                      const std::vector<std::string>& agent) {
  // A step that names no number of CPUs gets all of the job's, and --mem=0 does the same for memory. With
  // --overlap it shares them with the head's own step, if there is one.
  std::vector<std::string> command{
      "srun",    "--job-name=" + name, "--nodelist=" + share.node, "--nodes=1",  "--ntasks=1",
      "--mem=0", "--overlap",          "--cpu-bind=none",          "--mpi=none", "--export=ALL"};
  // By default a step asks as the job did, which fails with --gpus and gets too few with --exclusive.
  if (share.gpus > 0) command.push_back(fmt::format("--gres=gpu:{}", share.gpus));

  command.emplace_back("env");
  for (const char* variable : task_variables) command.push_back(fmt::format("--unset={}", variable));
  // Slurm does not tell a step how much memory it has.
  if (share.memory > 0) command.push_back(fmt::format("SLURM_MEM_PER_NODE={}", share.memory >> 20));
  // `env` would take such a path for another variable.
  if (agent.front().find('=') != std::string::npos) command.insert(command.end(), {"nice", "-n0"});
  command.insert(command.end(), agent.begin(), agent.end());
  return command;
}

std::vector<std::string> step_environment(std::vector<std::string> inherited) {
  std::erase_if(inherited, [](const std::string& entry) {
    return std::ranges::any_of(srun_option_prefixes,
                               [&](const char* start) { return entry.starts_with(start); });
  });
  return inherited;
}

}  // namespace perdure::cluster
