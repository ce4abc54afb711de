include("${CMAKE_CURRENT_LIST_DIR}/PerdureDependencies.cmake")

perdure_find_runtime_dependencies(missing)

# What only the build and the `perdure` command need.
find_package(Boost 1.74 QUIET)
find_package(CLI11 CONFIG QUIET)
find_package(Eigen3 CONFIG QUIET)
find_package(OpenSSL 3.0 QUIET)
foreach(name IN ITEMS Boost CLI11 Eigen3 OpenSSL)
  if(NOT ${name}_FOUND)
    list(APPEND missing ${name})
  endif()
endforeach()
# Debian's CMake package names the wrong place for the compiler.
find_program(PERDURE_CAPNP capnp)
if(NOT PERDURE_CAPNP)
  list(APPEND missing "the capnp compiler")
endif()

pkg_check_modules(httplib QUIET IMPORTED_TARGET cpp-httplib)
if(NOT httplib_FOUND)
  list(APPEND missing cpp-httplib)
endif()
find_path(PERDURE_PROTOZERO protozero/pbf_writer.hpp)
if(NOT PERDURE_PROTOZERO)
  list(APPEND missing protozero)
endif()
# The page is written for version 3, which is what Debian and Ubuntu ship.
find_file(PERDURE_D3 d3.min.js PATHS /usr/share/javascript/d3 PATH_SUFFIXES share/javascript/d3)
if(NOT PERDURE_D3)
  list(APPEND missing "D3 version 3")
endif()

if(missing)
  list(JOIN missing ", " missing)
  file(READ "${PROJECT_SOURCE_DIR}/scripts/lib/packages.sh" packages)
  string(REGEX MATCH "\\[build\\]=\"([^\"]*)\"" packages "${packages}")
  string(REGEX REPLACE "[ \n]+" " " packages "${CMAKE_MATCH_1}")
  message(FATAL_ERROR "Perdure needs system libraries, and these were not found: ${missing}. On Debian 12, run:\n"
                      "  sudo apt-get install ${packages}\n"
                      "Where you cannot, install a wheel that scripts/build-wheel has made on another machine.")
endif()
