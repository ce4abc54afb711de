add_executable(perdure_generator generator/main.cpp generator/model.cpp)
target_include_directories(perdure_generator PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(perdure_generator PRIVATE PkgConfig::capnp fmt::fmt)
# Everything waits for the generator, and it runs for milliseconds.
target_compile_options(perdure_generator PRIVATE -O0 -Wall -Wextra)
set_target_properties(perdure_generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

set(generated_root "${PROJECT_BINARY_DIR}/generated")
set(generated "${generated_root}/perdure/schema")
file(MAKE_DIRECTORY "${generated}")

set(schemas "")
set(generated_files "")
foreach(name IN ITEMS common settings records events process gpus link greeting head faults transfer)
  list(APPEND schemas "${CMAKE_CURRENT_SOURCE_DIR}/schema/${name}.capnp")
  foreach(suffix IN ITEMS hpp codec.hpp capnp.h capnp.c++)
    list(APPEND generated_files "${generated}/${name}.${suffix}")
  endforeach()
endforeach()

add_custom_command(
  OUTPUT ${generated_files}
  COMMAND "${PERDURE_CAPNP}" compile "--src-prefix=${CMAKE_CURRENT_SOURCE_DIR}/schema"
          "-oc++:${generated}"
          "-o$<TARGET_FILE:perdure_generator>:${generated}" ${schemas}
  DEPENDS perdure_generator ${schemas}
  COMMENT "Generating value types from the schemas"
  VERBATIM)
add_custom_target(perdure_schemas DEPENDS ${generated_files})

set(wire_sources ${generated_files})
list(FILTER wire_sources INCLUDE REGEX "c\\+\\+$")
set_source_files_properties(${wire_sources} PROPERTIES COMPILE_OPTIONS "-w;-O0")

perdure_library(messages
  SOURCES codec.cpp json.cpp lineage.cpp run_state.cpp ${wire_sources}
  PUBLIC nlohmann_json::nlohmann_json fmt::fmt
  PRIVATE PkgConfig::capnp)
add_dependencies(perdure_messages perdure_schemas)
target_compile_features(perdure_messages PUBLIC cxx_std_20)
target_include_directories(perdure_messages PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_include_directories(perdure_messages SYSTEM PUBLIC "$<BUILD_INTERFACE:${generated_root}>")
