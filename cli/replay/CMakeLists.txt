perdure_library(replay
  SOURCES foreground.cpp referee.cpp replay.cpp
  PRIVATE perdure_actors perdure_host perdure_host_program perdure_policy perdure_queries perdure_run
          perdure_storage)
