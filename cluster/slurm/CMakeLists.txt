perdure_library(cluster_slurm
  SOURCES agent_steps.cpp drain_time.cpp end_timer.cpp job_record.cpp requeue.cpp shares.cpp slurm_job.cpp
          slurm_tools.cpp step_command.cpp
  PUBLIC perdure_messages
  PRIVATE perdure_host perdure_host_base Threads::Threads)
