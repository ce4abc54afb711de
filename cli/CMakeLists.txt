foreach(folder IN ITEMS views why init queries board steer upkeep export ui run replay agent drill doctor simulate)
  add_subdirectory(${folder})
endforeach()

add_executable(perdure_cli main.cpp)
target_link_libraries(perdure_cli
  PRIVATE perdure_agent perdure_board perdure_doctor perdure_drill perdure_export perdure_init perdure_policy
          perdure_queries perdure_replay perdure_run perdure_simulate perdure_steer perdure_ui perdure_upkeep
          perdure_views CLI11::CLI11)
perdure_compile_options(perdure_cli)
set_target_properties(perdure_cli PROPERTIES OUTPUT_NAME perdure)
