#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <perdure/basics.hpp>
#include <string>
#include <string_view>
#include <vector>

// What Slurm says of a job and of itself. The `read_` functions ask it, and throw SlurmError.
namespace perdure::cluster {

/// What a job has on one node.
struct NodeShare {
  std::string node;
  std::uint32_t cpus = 0;
  /// In bytes; 0 where Slurm does not hand out memory.
  std::uint64_t memory = 0;
  std::uint32_t gpus = 0;
};

enum class JobFate : std::uint8_t { running, timed_out, preempted, requeued, cancelled };

struct JobRecord {
  JobFate fate = JobFate::running;
  bool is_batch = false;
  bool may_requeue = false;
  /// Nothing without a limit. For a job that is being ended, when that began.
  std::optional<Time> end{};
  /// From `parse_job_record`, one share stands for a list of nodes, such as "node[1-3]".
  std::vector<NodeShare> shares{};
};

struct SlurmSite {
  /// Between SIGTERM and SIGKILL, when a job is ended.
  Duration kill_wait = std::chrono::seconds(30);
  bool manages_gpus = false;
};

/// This process's job.
struct JobIdentity {
  /// As Slurm's commands take it. The plain id of an array's last task would name the whole array.
  std::string id;
  std::uint64_t restarts = 0;
};

/// Nothing outside a job.
std::optional<JobIdentity> own_job();

/// The digits that `text` starts with.
std::optional<std::uint64_t> leading_number(std::string_view text);

/// Takes the output of `scontrol --details show job`.
JobRecord parse_job_record(const std::string& text, const JobIdentity& job);
/// Takes the output of `scontrol show config`.
SlurmSite parse_site(const std::string& text);

JobRecord read_job_record(const JobIdentity& job, std::chrono::seconds patience = std::chrono::seconds(60));
SlurmSite read_site();

/// Gives each node of each list a share of its own.
std::vector<NodeShare> read_node_shares(const JobRecord& record);

}  // namespace perdure::cluster
