perdure_library(board
  SOURCES board.cpp device_rows.cpp styled_line.cpp tally.cpp terminal.cpp trial_rows.cpp watch.cpp
  PUBLIC perdure_views
  PRIVATE perdure_host perdure_policy perdure_queries)
