cmake_minimum_required(VERSION 3.22)
project(perdure VERSION 0.1.0 LANGUAGES CXX)

option(PERDURE_BUILD_TESTS "Build the tests" OFF)
option(PERDURE_WITH_TORCH "Build what needs LibTorch: the Fashion-MNIST example and its tests" OFF)

# scripts/build-wheel packs programs that are already built.
if(PERDURE_BUNDLE)
  include(cmake/PythonPackage.cmake)
  return()
endif()

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)

# Each folder depends only on those before it.
set(PERDURE_FOLDERS messages search policy storage host experiment_file actors cluster runtime sim cli)
foreach(folder IN ITEMS sdk ${PERDURE_FOLDERS} examples)
  add_subdirectory(${folder})
endforeach()

if(SKBUILD)
  include(cmake/PythonPackage.cmake)
else()
  include(cmake/Install.cmake)
endif()

if(PERDURE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

add_subdirectory(bench)
