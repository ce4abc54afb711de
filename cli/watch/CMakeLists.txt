perdure_library(watch
  SOURCES terminal.cpp watch.cpp
  PUBLIC perdure_board
  PRIVATE perdure_host perdure_queries)
