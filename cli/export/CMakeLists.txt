perdure_library(export
  SOURCES destination.cpp event_file.cpp export.cpp mirror.cpp ray_folders.cpp tensorboard.cpp
  PUBLIC perdure_queries
  PRIVATE perdure_host perdure_storage Boost::boost Threads::Threads)
target_include_directories(perdure_export SYSTEM PRIVATE "${PERDURE_PROTOZERO}")
