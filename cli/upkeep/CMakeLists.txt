perdure_library(upkeep
  SOURCES examination.cpp idle_lock.cpp prune.cpp repair.cpp verify.cpp
  PUBLIC perdure_messages
  PRIVATE perdure_experiment_file perdure_host perdure_policy perdure_queries perdure_storage)
