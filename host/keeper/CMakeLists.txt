# Turns a process into a trial's. It changes the process, so no library that a host links may hold it.
perdure_library(host_program SOURCES files.cpp program.cpp PUBLIC perdure_host_base PRIVATE fmt::fmt)

# Starts once for every attempt, so it links nothing that is slow to load.
add_executable(perdure_keeper
  descendants.cpp forker.cpp keeper.cpp log_file.cpp main.cpp memory_guard.cpp
  memory_meter.cpp output_parser.cpp output_tail.cpp reporter.cpp)
target_link_libraries(perdure_keeper PRIVATE perdure_host_program nlohmann_json::nlohmann_json fmt::fmt PkgConfig::re2)
perdure_compile_options(perdure_keeper)
set_target_properties(perdure_keeper PROPERTIES OUTPUT_NAME perdure-keeper)
set_target_properties(perdure_keeper PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
