add_subdirectory(views)
add_subdirectory(init)
add_subdirectory(queries)
add_subdirectory(run)
add_subdirectory(agent)
add_subdirectory(drill)
add_subdirectory(doctor)
add_subdirectory(simulate)

add_executable(perdure_cli main.cpp)
target_link_libraries(perdure_cli
  PRIVATE perdure_agent perdure_doctor perdure_drill perdure_init perdure_policy perdure_queries perdure_run
          perdure_simulate perdure_views CLI11::CLI11)
perdure_compile_options(perdure_cli)
set_target_properties(perdure_cli PROPERTIES OUTPUT_NAME perdure)
