plica_require(CLI11)
find_package(PNG 1.6 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(plica_commands STATIC ${sources})
plica_precompile(plica_commands <fmt/format.h> <plica/plica.h>)
plica_unite(plica_commands)
# The fuzzers link these too, with the library's objects in place of the shared one.
target_link_libraries(plica_commands PUBLIC plica_headers fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json PNG::PNG)

add_executable(plica_cli main.cpp)
set_target_properties(plica_cli PROPERTIES
  OUTPUT_NAME plica
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(plica_cli PRIVATE plica_commands plica::plica CLI11::CLI11)

# The library does the work, so these are built for a quick build.
foreach(target plica_commands plica_cli)
  plica_set_warnings(${target})
  target_compile_options(${target} PRIVATE $<IF:$<CONFIG:Sanitize,Debug>,-O0,-O1>)
endforeach()
