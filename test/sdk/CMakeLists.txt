# Trial programs for the pytest suites. They build as C++17, the oldest standard the SDK supports.
function(perdure_test_trial name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE perdure::trial)
  perdure_compile_options(${name})
  # Optimising test code costs far more time than it saves.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES CXX_STANDARD 17)
endfunction()

perdure_test_trial(cpp_test_trial)
perdure_test_trial(cpp_scenarios)
perdure_test_trial(cpp_warm_trial)

if(PERDURE_WITH_TORCH)
  perdure_test_trial(torch_test_trial)
  target_link_libraries(torch_test_trial PRIVATE perdure::torch)
endif()
