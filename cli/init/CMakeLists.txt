# The starter's files are real ones, so that the linters see them. They are compiled in as text.
set(experiment_path "${CMAKE_CURRENT_SOURCE_DIR}/starter/experiment.yaml")
set(trial_path "${CMAKE_CURRENT_SOURCE_DIR}/starter/train.py")
set(schema_path "${PROJECT_SOURCE_DIR}/experiment_file/experiment.schema.json")
foreach(name IN ITEMS experiment trial schema)
  file(READ "${${name}_path}" ${name}_text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${${name}_path}")
endforeach()
configure_file(starter_texts.hpp.in starter_texts.hpp @ONLY)

perdure_library(init SOURCES init.cpp PRIVATE perdure_views)
target_include_directories(perdure_init SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
