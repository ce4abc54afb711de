perdure_library(experiment_file
  SOURCES changes.cpp checkpoints_section.cpp cluster_section.cpp command_section.cpp conditions.cpp
          distributions.cpp experiment_file.cpp failure_section.cpp fault_plan_file.cpp file_text.cpp
          mutations.cpp node.cpp overrides.cpp parse_section.cpp points_section.cpp reader.cpp
          resources_section.cpp scalars.cpp scheduler_section.cpp search_section.cpp settings_in_code.cpp
          shared_section.cpp space_section.cpp spelling.cpp stop_section.cpp top_section.cpp yaml_syntax.cpp
          yaml_tree.cpp
  PUBLIC perdure_messages
  PRIVATE perdure_search PkgConfig::re2 yaml-cpp)
