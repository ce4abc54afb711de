find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS unit_test_framework)

add_library(perdure_test_main OBJECT support/main.cpp)
target_link_libraries(perdure_test_main PUBLIC Boost::unit_test_framework)

# perdure_test(NAME [THREADED] SOURCES file... LINK library...) makes the Boost.Test program NAME_test.
function(perdure_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "THREADED" "" "SOURCES;LINK")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE perdure_test_main ${arg_LINK})
  perdure_compile_options(${name}_test)
  # Optimising test code costs far more time than it saves.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # In a unity build, GCC takes a source file for a header and warns of its file-local fixtures.
  target_compile_options(${name}_test PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  if(PERDURE_SANITIZE STREQUAL "thread" AND NOT arg_THREADED)
    message(STATUS "Skipping ${name}_test: it shares nothing between threads")
    set_target_properties(${name}_test PROPERTIES EXCLUDE_FROM_ALL ON)
  else()
    add_test(NAME ${name} COMMAND ${name}_test)
    set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  endif()
endfunction()

foreach(folder IN ITEMS sdk messages policy search storage power_loss host gpus seams cluster runtime sim experiment_file cli install fuzz)
  add_subdirectory(${folder})
endforeach()

# Two classes of one name in different libraries link without complaint, and then share one's inline members.
# In one translation unit the compiler refuses them.
if(NOT PERDURE_SANITIZE)
  set(patterns include ${PERDURE_FOLDERS})
  list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.hpp")
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${patterns})
  list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
  string(JOIN "" includes ${headers})
  file(CONFIGURE OUTPUT every_header.cpp CONTENT "${includes}")
  add_library(every_header OBJECT "${CMAKE_CURRENT_BINARY_DIR}/every_header.cpp")
  target_link_libraries(every_header PRIVATE perdure_actors perdure_host perdure_runtime perdure_sim)
  target_compile_options(every_header PRIVATE -O0)
endif()
