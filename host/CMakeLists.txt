# What the launcher and the keeper share. It takes only headers from include/, and no schema.
perdure_library(host_base
  SOURCES attempt_cgroup.cpp channel.cpp control.cpp own_cgroups.cpp process_tag.cpp procfs.cpp text.cpp
  PRIVATE nlohmann_json::nlohmann_json fmt::fmt)
target_include_directories(perdure_host_base PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")

add_subdirectory(keeper)

perdure_library(host
  SOURCES attempt.cpp attempt_table.cpp cgroups.cpp conversation.cpp cpus.cpp exits.cpp local_machine.cpp
          machine_memory.cpp poller.cpp port_picker.cpp process_launcher.cpp program_order.cpp run_lease.cpp
          run_lock.cpp signatures.cpp spawn_keeper.cpp survivors.cpp sweep.cpp symptoms.cpp thread_pool.cpp
          gpus/gauge.cpp gpus/ledger.cpp gpus/ledger_directory.cpp gpus/nvml.cpp gpus/offered_gpu.cpp
          gpus/survey.cpp gpus/visibility.cpp
          warm/command_files.cpp warm/file_stamps.cpp warm/fork_safety.cpp warm/warm_starts.cpp
  PUBLIC perdure_messages
  PRIVATE perdure_host_base perdure_policy PkgConfig::xxhash Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(perdure_host perdure_keeper)
