perdure_library(board
  SOURCES board.cpp device_rows.cpp styled_line.cpp tally.cpp trial_rows.cpp
  PUBLIC perdure_views
  PRIVATE perdure_policy)
