find_package(CLI11 REQUIRED)

# CLI11 is slow to compile, so only parser.cpp sees it.
add_library(incerta_commands STATIC
  advance.cpp
  answers.cpp
  average.cpp
  calibrate.cpp
  calibration_report.cpp
  cases.cpp
  certainty.cpp
  chain_input.cpp
  circuit.cpp
  compare.cpp
  convert.cpp
  decide.cpp
  draw_files.cpp
  entropy.cpp
  estimate.cpp
  evolve.cpp
  evolve_report.cpp
  fit.cpp
  fit_report.cpp
  fuzzy.cpp
  fuzzy_plot.cpp
  graph_input.cpp
  influence.cpp
  info.cpp
  knapsack.cpp
  markov.cpp
  mixture.cpp
  model_weights.cpp
  objective.cpp
  operator_flags.cpp
  pagerank.cpp
  parser.cpp
  portfolio.cpp
  predict.cpp
  report.cpp
  report_page.cpp
  report_plots.cpp
  rule_rows.cpp
  run.cpp
  search.cpp
  select.cpp
  simulate.cpp
  slices.cpp
  split.cpp
  standings.cpp
  table_input.cpp
  training.cpp
  trials.cpp
  tune.cpp
  unknowns.cpp
  variance.cpp)
target_link_libraries(incerta_commands PUBLIC incerta_io PRIVATE CLI11::CLI11 Eigen3::Eigen)
incerta_batch_sources(incerta_commands)
# The commands mostly wait for the library, and are slow to optimise.
target_compile_options(incerta_commands PRIVATE $<$<CONFIG:Release>:-O2> $<$<BOOL:${INCERTA_SANITIZE}>:-O0>)

function(incerta_add_command target name source)
  incerta_add_program(${target} NAME ${name} SOURCES ${source} LIBRARIES incerta_commands ${ARGN})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  install(TARGETS ${target})
endfunction()
incerta_add_command(incerta_cli incerta main.cpp)
if(INCERTA_WITH_MPI)
  incerta_add_command(incerta_mpi_cli incerta-mpi main_mpi.cpp incerta::mpi)
endif()
