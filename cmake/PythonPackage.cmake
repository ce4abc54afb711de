# What `pip install` puts inside the Python package. sdk/python/perdure/_command.py looks for it there.

add_custom_target(perdure_programs)
install(FILES experiment_file/experiment.schema.json DESTINATION perdure)

if(PERDURE_BUNDLE)
  install(DIRECTORY "${PERDURE_BUNDLE}/" DESTINATION perdure/_bin USE_SOURCE_PERMISSIONS)
  return()
endif()

set(programs perdure_cli perdure_keeper)
if(PERDURE_HAS_CUDA)
  list(APPEND programs perdure_probe)
endif()
add_dependencies(perdure_programs ${programs})
# Libraries in a conda or module prefix have to be found again at run time.
set_target_properties(${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${programs} DESTINATION perdure/_bin/bin)
