#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <perdure/run_state.hpp>
#include <string>

#include "cluster/slurm/drain_time.hpp"
#include "cluster/slurm/job_record.hpp"

// Whether a job is to be followed by another, and what each tells the next.
namespace perdure::cluster {

/// What interrupted a session.
enum class CutShort : std::uint8_t {
  no,
  /// The end time, SIGTERM or SIGUSR1, to the head or to every agent.
  by_slurm,
  /// SIGINT or SIGHUP.
  by_user,
  for_lack_of_agents,
};

/// Changes with each new checkpoint and each finished trial, and with nothing else.
std::string progress_mark(const RunState& state);

/// Kept in the run directory. It is written when a job begins, so that one that is killed outright counts
/// too.
struct JobMemory {
  /// The last job, with its restart count. Empty if that does not requeue, or has given up.
  std::string job{};
  /// The run's progress when it began.
  std::string progress{};
  /// How many jobs in a row before it made none.
  std::uint32_t idle_jobs = 0;
  SaveTimes times{};

  /// Counts the last job too, given the progress now.
  [[nodiscard]] std::uint32_t idle_jobs_by(const std::string& progress_now) const;
  /// Changes nothing for a second session in one job.
  void begin_job(const std::string& next, const std::string& progress_now);
};

/// A file that is missing or damaged reads as a fresh start.
JobMemory load_job_memory(const std::filesystem::path& file);
/// False if it could not be written.
bool store_job_memory(const JobMemory& memory, const std::filesystem::path& file);

struct RequeueRuling {
  bool requeue = false;
  /// A whole sentence.
  std::string reason;
};

inline constexpr std::uint32_t most_idle_jobs = 2;

RequeueRuling rule_on_requeue(std::optional<EndReason> end, CutShort cause, JobFate fate,
                              std::uint32_t idle_jobs);

}  // namespace perdure::cluster
