# The page's files are real ones, so that the linters see them. They are compiled in as text.
function(perdure_read_all variable)
  set(all "")
  foreach(file IN LISTS ARGN)
    file(READ "${file}" text)
    string(APPEND all "${text}\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  endforeach()
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

set(scripts dom format model filter source scales plot overview scores curves parallel table timeline memory trial app)
list(TRANSFORM scripts REPLACE ".+" "page/\\0.js")
perdure_read_all(script_text "${PERDURE_D3}" ${scripts})

# A report is a copy of D3 that gets passed on, so D3's terms travel with it.
set(terms "This page holds D3.js, copyright Michael Bostock, under the BSD 3-Clause licence.\n")
set(terms_file /usr/share/doc/libjs-d3/copyright)
if(EXISTS "${terms_file}")
  file(READ "${terms_file}" in_full)
  string(APPEND terms "${in_full}")
endif()
string(REPLACE "\n" "\n// " terms "${terms}")
string(PREPEND script_text "// ${terms}\n")

perdure_read_all(style_text page/style.css)
perdure_read_all(body_text page/body.html)
configure_file(page_texts.hpp.in page_texts.hpp @ONLY)

perdure_library(ui
  SOURCES log_tails.cpp page_curves.cpp page_data.cpp page_html.cpp report.cpp server.cpp
  PUBLIC perdure_queries
  PRIVATE perdure_policy perdure_search perdure_storage OpenSSL::Crypto PkgConfig::httplib Threads::Threads)
target_include_directories(perdure_ui SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
