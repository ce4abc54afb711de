# The pure part, which the unit tests link without the runtime.
perdure_library(replay_referee SOURCES referee.cpp PUBLIC perdure_messages PRIVATE perdure_policy)

perdure_library(replay
  SOURCES foreground.cpp replay.cpp
  PRIVATE perdure_actors perdure_host perdure_host_program perdure_policy perdure_queries perdure_replay_referee
          perdure_run perdure_storage)
