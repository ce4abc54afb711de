# Each depends only on those before it.
foreach(folder IN ITEMS views why board init queries watch steer upkeep export ui run replay agent drill doctor
                        simulate)
  add_subdirectory(${folder})
endforeach()

add_executable(perdure_cli main.cpp)
target_link_libraries(perdure_cli
  PRIVATE perdure_agent perdure_doctor perdure_drill perdure_export perdure_init perdure_policy perdure_queries
          perdure_replay perdure_run perdure_simulate perdure_steer perdure_ui perdure_upkeep perdure_views
          perdure_watch CLI11::CLI11)
perdure_compile_options(perdure_cli)
set_target_properties(perdure_cli PROPERTIES OUTPUT_NAME perdure)
