# File formats, for the command line. The numeric core does not depend on them.

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(packing REQUIRED IMPORTED_TARGET libxxhash libzstd)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

add_library(incerta_io STATIC)
foreach(area IN ITEMS io objective report search tabular)
  add_subdirectory(host/${area})
endforeach()
target_include_directories(incerta_io PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(incerta_io
  PUBLIC incerta fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE OpenMP::OpenMP_CXX PkgConfig::packing PkgConfig::utf8proc
          SQLite::SQLite3 tsl::robin_map ZLIB::ZLIB)
