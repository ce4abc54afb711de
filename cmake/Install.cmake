# What `cmake --install` puts in a prefix. Every path in it is relative, so the prefix can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/perdure")

# A project that wants only the SDK loads only this set, which names none of the runtime's dependencies.
set_target_properties(perdure_trial PROPERTIES EXPORT_NAME trial)
install(TARGETS perdure_trial EXPORT perdure-trial-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")

foreach(name IN ITEMS cli keeper runtime sim)
  set_target_properties(perdure_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS perdure_${name} EXPORT perdure-runtime-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
endforeach()
foreach(name IN ITEMS actors experiment_file host host_base messages policy search storage)
  set_target_properties(perdure_${name} PROPERTIES EXPORT_NAME internal_${name})
  install(TARGETS perdure_${name} EXPORT perdure-runtime-targets)
endforeach()

if(PERDURE_HAS_CUDA)
  install(TARGETS perdure_probe)
endif()

install(FILES experiment_file/experiment.schema.json DESTINATION "${CMAKE_INSTALL_DATADIR}/perdure")
install(DIRECTORY include/perdure sdk/cpp/include/perdure DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY "${PROJECT_BINARY_DIR}/generated/perdure" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}"
        FILES_MATCHING PATTERN "*.hpp" PATTERN "*.codec.hpp" EXCLUDE)

if(PERDURE_WITH_TORCH)
  set(built_with_torch_config "${Torch_DIR}/TorchConfig.cmake")
endif()
configure_file(cmake/perdure-config.cmake.in package/perdure-config.cmake @ONLY)
write_basic_package_version_file(package/perdure-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT perdure-trial-targets NAMESPACE perdure:: DESTINATION "${package_dir}")
install(EXPORT perdure-runtime-targets NAMESPACE perdure:: DESTINATION "${package_dir}")
install(FILES "${PROJECT_BINARY_DIR}/package/perdure-config.cmake"
              "${PROJECT_BINARY_DIR}/package/perdure-config-version.cmake"
              cmake/FindCAF.cmake cmake/PerdureDependencies.cmake sdk/cpp/cmake/PerdureFindTorch.cmake
        DESTINATION "${package_dir}")
