perdure_library(queries
  SOURCES best.cpp events.cpp followed_run.cpp lineage.cpp log_reader.cpp logs.cpp results.cpp status.cpp
          stored_run.cpp why.cpp
  PUBLIC perdure_views perdure_why
  PRIVATE perdure_host perdure_policy perdure_storage)
