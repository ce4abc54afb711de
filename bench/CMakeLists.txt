add_executable(gpu_packing gpu_packing.cpp)
target_link_libraries(gpu_packing PRIVATE perdure_sim perdure_policy perdure_search)
perdure_compile_options(gpu_packing)
set_target_properties(gpu_packing PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

if(PERDURE_BUILD_TESTS AND NOT PERDURE_SANITIZE)
  # Its time is virtual, so its targets hold on any machine.
  add_test(NAME gpu_packing COMMAND gpu_packing 3)
else()
  set_target_properties(gpu_packing PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

add_executable(ask_tell EXCLUDE_FROM_ALL ask_tell.cpp)
target_link_libraries(ask_tell PRIVATE perdure_experiment_file perdure_search)
perdure_compile_options(ask_tell)
set_target_properties(ask_tell PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(overhead_trial EXCLUDE_FROM_ALL overhead_trial.cpp)
target_link_libraries(overhead_trial PRIVATE perdure::trial)
add_library(slow_sync MODULE EXCLUDE_FROM_ALL ../test/stand_in/slow_sync.cpp)
foreach(target IN ITEMS overhead_trial slow_sync)
  perdure_compile_options(${target})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
