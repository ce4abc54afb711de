perdure_library(actors
  SOURCES experiment.cpp journal.cpp placement.cpp supervisor.cpp
          attempt_driver.cpp launch.cpp tree.cpp trial.cpp
          gpu.cpp held_process.cpp node.cpp worker.cpp
  PUBLIC perdure_messages perdure_policy
  PRIVATE perdure_search perdure_storage CAF::core Threads::Threads)
# CAF makes these slow to compile, so they are spread over the cores.
set_target_properties(perdure_actors PROPERTIES UNITY_BUILD_BATCH_SIZE 4)
