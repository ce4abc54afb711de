#pragma once

#include <future>
#include <optional>

#include "cluster/slurm/drain_time.hpp"
#include "cluster/slurm/job_record.hpp"
#include "cluster/slurm/slurm_job.hpp"

namespace perdure::cluster {

/// When Slurm will kill the job's processes; nothing if it has no limit.
std::optional<Time> time_of_death(const JobRecord& record, const SlurmSite& site);

/// Interrupts the session as the job's end nears. No call blocks, and they come one at a time.
class JobEndTimer {
 public:
  JobEndTimer(JobIdentity job, const JobRecord& record, SlurmSite site, Duration shutdown_grace,
              SlurmControls controls, Time now);

  /// To be called about every second.
  void tick(SaveTimes times, Time now);

  /// A signal has begun the drain, and may mean that the end has moved.
  void on_signal();

 private:
  void take_answer();
  void ask_if_due(Duration until_drain, Time now);

  JobIdentity job_;
  SlurmSite site_;
  Duration shutdown_grace_;
  SlurmControls controls_;
  Time began_;
  std::optional<Time> end_;
  Time asked_at_;
  bool must_ask_ = false;
  std::future<JobRecord> answer_;
  bool noted_grace_ = false;
  bool draining_ = false;
  bool killing_ = false;
};

}  // namespace perdure::cluster
