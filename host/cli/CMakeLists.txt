find_package(CLI11 REQUIRED)

# CLI11 is slow to compile, so only main.cpp sees it.
add_executable(incerta_cli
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
  main.cpp
  markov.cpp
  mixture.cpp
  model_weights.cpp
  objective.cpp
  operator_flags.cpp
  pagerank.cpp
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
set_target_properties(incerta_cli PROPERTIES OUTPUT_NAME incerta INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
target_link_libraries(incerta_cli PRIVATE incerta_io CLI11::CLI11)
incerta_batch_sources(incerta_cli)
install(TARGETS incerta_cli)
