# File formats, for the command line. The numeric core does not depend on them.

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(packing REQUIRED IMPORTED_TARGET libxxhash libzstd)
pkg_check_modules(muparser REQUIRED IMPORTED_TARGET muparser)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

add_library(incerta_io STATIC
  byte_stream.cpp
  chain_file.cpp
  column.cpp
  column_kind.cpp
  configuration_file.cpp
  data_table.cpp
  dates.cpp
  documents.cpp
  edge_blocks.cpp
  edge_file.cpp
  edge_layout.cpp
  encoding.cpp
  formula.cpp
  graph_file.cpp
  graph_formats.cpp
  headings.cpp
  id_table.cpp
  keyword_index.cpp
  knapsack_file.cpp
  layout.cpp
  levels.cpp
  loss_table.cpp
  market_file.cpp
  matrix_market.cpp
  model_file.cpp
  netlist_text.cpp
  node_ids.cpp
  node_tables.cpp
  npy_file.cpp
  output_file.cpp
  pla_file.cpp
  program_guard.cpp
  programs.cpp
  row_sample.cpp
  rows.cpp
  separator.cpp
  sequences.cpp
  shared_ids.cpp
  svg_plot.cpp
  table_writer.cpp
  terms.cpp
  text_file.cpp
  time_order.cpp
  totals.cpp
  unicode.cpp
  values.cpp
  whole_text.cpp
  words.cpp)
target_include_directories(incerta_io PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(incerta_io
  PUBLIC incerta fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE OpenMP::OpenMP_CXX PkgConfig::muparser PkgConfig::packing PkgConfig::utf8proc
          SQLite::SQLite3 tsl::robin_map ZLIB::ZLIB)
incerta_batch_sources(incerta_io)
