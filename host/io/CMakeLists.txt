# File formats, for the command line. The numeric core does not depend on them.

find_package(fmt REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(ZLIB REQUIRED)

add_library(incerta_io STATIC column.cpp edge_list.cpp npy_file.cpp output_file.cpp table_writer.cpp text_rows.cpp)
target_include_directories(incerta_io PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(incerta_io PUBLIC incerta fmt::fmt tsl::robin_map PRIVATE ZLIB::ZLIB)
