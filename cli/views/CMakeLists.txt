perdure_library(views
  SOURCES columns.cpp disk_forecast.cpp failures.cpp gpu_notices.cpp gpu_text.cpp history.cpp json_views.cpp
          lineage.cpp next_steps.cpp node_text.cpp notices.cpp overview.cpp param_changes.cpp phrases.cpp
          progress.cpp progress_lines.cpp reported_keys.cpp results.cpp running_tally.cpp setbacks.cpp
          standings.cpp status.cpp summary.cpp table.cpp text.cpp time_left.cpp
  PUBLIC perdure_messages
  PRIVATE perdure_experiment_file perdure_policy perdure_search)
