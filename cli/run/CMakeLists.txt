perdure_library(run
  SOURCES cluster_plan.cpp cockpit.cpp head.cpp local_session.cpp offered_machine.cpp process_setup.cpp
          real_faults.cpp resume.cpp run.cpp run_directory.cpp session_command.cpp signals.cpp source_files.cpp
  PRIVATE perdure_actors perdure_board perdure_cluster_files perdure_cluster_net perdure_cluster_slurm
          perdure_experiment_file perdure_export perdure_host perdure_queries perdure_runtime perdure_sim
          perdure_steer perdure_storage perdure_views perdure_watch)
