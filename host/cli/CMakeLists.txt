find_package(CLI11 REQUIRED)

# CLI11 is slow to compile, so only parser.cpp sees it.
add_library(incerta_commands STATIC)
incerta_sources(incerta_commands
  framework/info.cpp
  framework/parser.cpp
  framework/run.cpp
  graph/convert.cpp
  graph/graph_input.cpp
  graph/pagerank.cpp
  graph/search.cpp
  markov/advance.cpp
  markov/chain_input.cpp
  markov/estimate.cpp
  markov/markov.cpp
  markov/simulate.cpp
  models/answers.cpp
  models/average.cpp
  models/cases.cpp
  models/compare.cpp
  models/fit.cpp
  models/fit_report.cpp
  models/influence.cpp
  models/mixture.cpp
  models/model_weights.cpp
  models/predict.cpp
  models/report.cpp
  models/report_page.cpp
  models/report_plots.cpp
  models/slices.cpp
  models/standings.cpp
  models/table_input.cpp
  models/training.cpp
  models/trials.cpp
  models/tune.cpp
  optimize/circuit.cpp
  optimize/evolve.cpp
  optimize/evolve_report.cpp
  optimize/knapsack.cpp
  optimize/objective.cpp
  optimize/operator_flags.cpp
  optimize/portfolio.cpp
  optimize/unknowns.cpp
  rules/certainty.cpp
  rules/fuzzy.cpp
  rules/fuzzy_plot.cpp
  rules/rule_rows.cpp
  uncertainty/calibrate.cpp
  uncertainty/calibration_report.cpp
  uncertainty/decide.cpp
  uncertainty/draw_files.cpp
  uncertainty/entropy.cpp
  uncertainty/select.cpp
  uncertainty/split.cpp
  uncertainty/variance.cpp)
target_link_libraries(incerta_commands PUBLIC incerta_io PRIVATE CLI11::CLI11)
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
