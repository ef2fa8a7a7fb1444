# The optional target incerta::io, on which the core does not depend. Sets INCERTA_WITH_IO.

set(INCERTA_WITH_IO OFF)
if(NOT INCERTA_IO AND NOT INCERTA_BUILD_TOOLS)
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/io-dependencies.cmake)
foreach(package IN ITEMS nlohmann_json tsl-robin-map)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    list(APPEND INCERTA_IO_MISSING ${package})
  endif()
endforeach()
if(INCERTA_IO_MISSING AND INCERTA_IO STREQUAL "AUTO" AND NOT INCERTA_BUILD_TOOLS)
  message(STATUS "incerta: incerta::io is left out, for lack of ${INCERTA_IO_MISSING}")
  return()
elseif(INCERTA_IO_MISSING)
  message(FATAL_ERROR "incerta::io needs ${INCERTA_IO_MISSING}; scripts/setup.sh names Debian's packages")
endif()

set(INCERTA_WITH_IO ON)
add_library(incerta_io STATIC)
add_library(incerta::io ALIAS incerta_io)
foreach(area IN ITEMS io objective report search tabular)
  add_subdirectory(host/${area})
endforeach()
set_target_properties(incerta_io PROPERTIES EXPORT_NAME io POSITION_INDEPENDENT_CODE ON)
target_include_directories(incerta_io PRIVATE ${PROJECT_SOURCE_DIR})
# Otherwise position-independent code inlines no public function, such as those that a table calls for each cell.
target_compile_options(incerta_io PRIVATE -fno-semantic-interposition)
target_link_libraries(incerta_io
  PUBLIC incerta
  PRIVATE fmt::fmt OpenMP::OpenMP_CXX PkgConfig::incerta_libutf8proc PkgConfig::incerta_libxxhash
          PkgConfig::incerta_libzstd PkgConfig::incerta_minizip SQLite::SQLite3 ZLIB::ZLIB
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> $<BUILD_INTERFACE:tsl::robin_map>)
