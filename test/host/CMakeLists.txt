# For the tests of any implementation of Launcher or Executor.
add_library(perdure_seam_contracts STATIC contracts.cpp)
target_link_libraries(perdure_seam_contracts PUBLIC perdure_messages Boost::unit_test_framework)
perdure_compile_options(perdure_seam_contracts)
target_compile_options(perdure_seam_contracts PRIVATE -O0)

perdure_test(host THREADED
  SOURCES cgroups_test.cpp channel_test.cpp cleanup_test.cpp fixtures.cpp fork_safety_test.cpp
          gpu_protocol_test.cpp lease_test.cpp machine_test.cpp memory_test.cpp printing_test.cpp program_test.cpp
          protocol_test.cpp quota_test.cpp ranks_test.cpp symptoms_test.cpp thread_pool_test.cpp warm_test.cpp
          "${PROJECT_SOURCE_DIR}/host/keeper/log_file.cpp" "${PROJECT_SOURCE_DIR}/host/keeper/output_tail.cpp"
  LINK perdure_host perdure_host_base perdure_host_program perdure_seam_contracts)
target_compile_definitions(host_test PRIVATE "PERDURE_PYTHON_SDK=\"${PROJECT_SOURCE_DIR}/sdk/python\"")
