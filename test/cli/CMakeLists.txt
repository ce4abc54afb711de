perdure_test(cli
  SOURCES board_test.cpp cloning_views_test.cpp gpu_views_test.cpp logs_test.cpp node_views_test.cpp
          progress_test.cpp queries_test.cpp referee_test.cpp simulate_test.cpp summary_test.cpp text_test.cpp
          upkeep_test.cpp
  LINK perdure_board perdure_host perdure_queries perdure_replay_referee perdure_simulate perdure_storage
       perdure_upkeep)

perdure_test(drill SOURCES drill_test.cpp LINK perdure_drill_comparison)
