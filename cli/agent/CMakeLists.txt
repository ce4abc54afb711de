perdure_library(agent
  SOURCES agent.cpp agent_node.cpp join_source.cpp membership.cpp work_directory.cpp
  PRIVATE perdure_actors perdure_cluster_files perdure_cluster_net perdure_cluster_slurm perdure_host perdure_run
          perdure_runtime perdure_storage perdure_views)
