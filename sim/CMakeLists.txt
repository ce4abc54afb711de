perdure_library(sim
  SOURCES algorithm_scenario.cpp budget_invariants.cpp campaign.cpp cluster_invariants.cpp cluster_scenario.cpp
          decision_audit.cpp fault_injector.cpp invariants.cpp
          memory_invariants.cpp memory_scenario.cpp process_invariants.cpp recovery_tally.cpp scenario.cpp
          scheduling_invariants.cpp simulated_run.cpp simulation.cpp steersman.cpp
          virtual_agents.cpp virtual_cluster.cpp virtual_devices.cpp virtual_gpu.cpp virtual_launcher.cpp
  PUBLIC perdure_runtime
  PRIVATE perdure_actors perdure_search perdure_storage CAF::core PkgConfig::xxhash Threads::Threads)
set_target_properties(perdure_sim PROPERTIES UNITY_BUILD_BATCH_SIZE 10)
