# What the launcher and the keeper share. It takes only headers from include/, and no schema.
perdure_library(host_base
  SOURCES attempt_cgroup.cpp channel.cpp control.cpp own_cgroups.cpp process_tag.cpp procfs.cpp text.cpp
  PRIVATE nlohmann_json::nlohmann_json fmt::fmt)
target_include_directories(perdure_host_base PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")

# Turns a process into a trial's. It changes the process, so no library that a host links may hold it.
perdure_library(host_program SOURCES keeper/files.cpp keeper/program.cpp PUBLIC perdure_host_base PRIVATE fmt::fmt)

# Starts once for every attempt, so it links nothing that is slow to load.
add_executable(perdure_keeper
  keeper/descendants.cpp keeper/keeper.cpp keeper/log_file.cpp keeper/main.cpp keeper/memory_guard.cpp
  keeper/memory_meter.cpp keeper/output_parser.cpp keeper/output_tail.cpp keeper/reporter.cpp)
target_link_libraries(perdure_keeper PRIVATE perdure_host_program nlohmann_json::nlohmann_json fmt::fmt PkgConfig::re2)
perdure_compile_options(perdure_keeper)
set_target_properties(perdure_keeper PROPERTIES OUTPUT_NAME perdure-keeper)

perdure_library(host
  SOURCES attempt.cpp cgroups.cpp conversation.cpp cpus.cpp exits.cpp local_machine.cpp machine_memory.cpp poller.cpp
          port_picker.cpp process_launcher.cpp program_order.cpp run_lease.cpp run_lock.cpp spawn_keeper.cpp
          survivors.cpp sweep.cpp signatures.cpp symptoms.cpp thread_pool.cpp
  PUBLIC perdure_messages
  PRIVATE perdure_host_base Threads::Threads)
add_dependencies(perdure_host perdure_keeper)
target_sources(perdure_host PRIVATE
  gpus/gauge.cpp gpus/ledger.cpp gpus/ledger_directory.cpp gpus/nvml.cpp gpus/offered_gpu.cpp gpus/survey.cpp
  gpus/visibility.cpp)
target_link_libraries(perdure_host PRIVATE perdure_policy PkgConfig::xxhash ${CMAKE_DL_LIBS})

set_target_properties(perdure_keeper PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
