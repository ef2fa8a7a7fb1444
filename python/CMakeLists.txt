# The Python package. pip builds it through the root's pyproject.toml, and installs only the component `python`.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)

# One copy of the library serves the module and the command. Binding at once keeps every call of OpenMP in one runtime,
# though PyTorch may bring another later.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
function(incerta_add_python_library target)
  add_library(${target} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${target} PRIVATE ${ARGN} -Wl,--whole-archive $<TARGET_FILE:incerta_io> $<TARGET_FILE:incerta>
    -Wl,--no-whole-archive incerta::io)
  target_include_directories(${target} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_options(${target} PRIVATE LINKER:-z,now)
endfunction()
incerta_add_python_library(incerta_python_library)
target_link_options(incerta_python_library PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(incerta_python_library PROPERTIES OUTPUT_NAME incerta-python INSTALL_RPATH $ORIGIN)

# The tests preload this copy, so that the package's CUDA side runs on the interpreter.
if(INCERTA_WITH_INTERPRETER)
  incerta_add_python_library(incerta_python_library-ptx incerta_interpreter)
  add_dependencies(incerta_python_library incerta_python_library-ptx)
endif()

# nanobind needs its own robin-map, which is newer than the one that incerta::io has found.
include_directories(SYSTEM ${nanobind_ROOT}/../ext/robin_map/include)
nanobind_add_module(incerta_python STABLE_ABI NB_SUPPRESS_WARNINGS)
get_target_property(nanobind_library incerta_python LINK_LIBRARIES)
target_compile_options(${nanobind_library} PRIVATE -w)
incerta_sources(incerta_python
  src/calibration.cpp
  src/call.cpp
  src/convert.cpp
  src/graphs.cpp
  src/models.cpp
  src/module.cpp
  src/networks.cpp
  src/optimization.cpp
  src/rules.cpp
  src/sampling.cpp
  src/uncertainty.cpp)
target_compile_features(incerta_python PRIVATE cxx_std_20)
target_include_directories(incerta_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(incerta_python PRIVATE incerta_python_library)
set_target_properties(incerta_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH $ORIGIN/lib)

# The commands' archive is named as a file, so that it does not bring the static libraries with it.
add_executable(incerta_python_command $<TARGET_OBJECTS:incerta_cli_main>)
target_link_libraries(incerta_python_command PRIVATE $<TARGET_FILE:incerta_commands> incerta_python_library fmt::fmt)
set_target_properties(incerta_python_command PROPERTIES
  OUTPUT_NAME incerta RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} INSTALL_RPATH $ORIGIN)
add_dependencies(incerta_python_command incerta_commands)

install(TARGETS incerta_python LIBRARY DESTINATION incerta COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS incerta_python_library incerta_python_command DESTINATION incerta/lib COMPONENT python EXCLUDE_FROM_ALL)
install(FILES _incerta_command.py DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(SCRIPT bundle-libraries.cmake COMPONENT python EXCLUDE_FROM_ALL)
