find_package(GTest REQUIRED CONFIG)
find_package(rapidcheck REQUIRED)

add_library(incerta_test_support STATIC support/every_target.cpp)
target_include_directories(incerta_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(incerta_test_support PUBLIC INCERTA_SANITIZED=$<BOOL:${INCERTA_SANITIZE}>)
target_link_libraries(incerta_test_support PUBLIC incerta hwy::hwy GTest::gmock_main)

set(sources
  calibration/calibration_test.cpp
  calibration/forecast_test.cpp
  circuit/circuit_test.cpp
  conjugate/conjugate_test.cpp
  core/backend_choice_test.cpp
  core/context_test.cpp
  core/conventions_test.cpp
  core/hardship_test.cpp
  core/mistakes_test.cpp
  core/random_test.cpp
  decisions/decision_test.cpp
  evolution/evolve_test.cu
  evolution/operators_test.cu
  evolution/pareto_test.cu
  evolution/restarts_test.cu
  evolution/survival_test.cpp
  expressions/formula_test.cpp
  graph/graph_test.cpp
  graph/pagerank_test.cpp
  graph/seed_queries_test.cpp
  knapsack/knapsack_test.cpp
  markov/chain_test.cpp
  markov/long_run_test.cpp
  mixture/mixture_test.cpp
  models/evidence_test.cu
  models/fitted_sets_test.cpp
  models/loo_test.cpp
  models/models_test.cpp
  models/subsets_test.cpp
  networks/fit_methods_test.cpp
  networks/fit_test.cpp
  networks/last_layer_test.cpp
  networks/predict_test.cpp
  networks/predictor_test.cpp
  networks/tune_test.cpp
  portfolio/portfolio_test.cpp
  rules/certainty_test.cpp
  rules/inference_test.cpp
  tour/tour_test.cpp
  rules/sets_test.cpp
  sampling/autodiff_test.cpp
  sampling/model_test.cu
  sampling/sample_test.cu
  uncertainty/entropy_test.cpp
  uncertainty/tensors_test.cpp
  uncertainty/variance_test.cpp)
add_library(incerta_tests OBJECT)
target_link_libraries(incerta_tests PUBLIC incerta_test_support rapidcheck)
# The tests' own code needs no speed, and this halves their build.
target_compile_options(incerta_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O1>)
if(INCERTA_SANITIZE)
  # The sanitizers are for the library. In the tests they would only take minutes to compile.
  target_compile_options(incerta_tests PRIVATE -fno-sanitize=all -Og)
endif()
if(NOT BUILD_SHARED_LIBS)
  list(APPEND sources core/machine_limits_test.cpp core/parallel_test.cpp core/scratch_test.cpp)
endif()
if(INCERTA_WITH_CUDA)
  list(APPEND sources core/cuda_features_test.cu core/stream_test.cu)
endif()
target_compile_definitions(incerta_tests PRIVATE INCERTA_WITH_CUDA=$<BOOL:${INCERTA_WITH_CUDA}>)
if(INCERTA_WITH_INTERPRETER)
  list(APPEND sources core/cuda_internals_test.cpp)
endif()
incerta_sources(incerta_tests ${sources})
incerta_add_program(incerta-tests LIBRARIES incerta_tests)

# Tests run side by side, and threads that spin would starve each other.
set(environment "RC_PARAMS=seed=1 max_success=25 noshrink=1" OMP_WAIT_POLICY=passive)

function(add_gtest name program filter)
  add_test(NAME ${name} COMMAND ${program} --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment};${ARGN}")
endfunction()

# A process for each suite, since a GPU's error fails all that follows it in the process.
set(suites Mistakes Entropy Tensors Serving LastLayer Variance Calibrate Predict Sample Models Conjugate Fit FitMethods Mixtures Graphs PageRank Chains LongRun Evolve Contexts
  LeaveOneOut ModelSets Subsets Annealing Forecasts Decisions Operators Pareto Restarts Survivors Tours
  Hardship Knapsacks Portfolios Circuits Tuning FuzzySets Inference Certainty Formula FittedSets)
foreach(suite IN LISTS suites)
  add_gtest(${suite} incerta-tests On/${suite}.*)
endforeach()
list(JOIN suites ".*:On/" others)
add_gtest(Core incerta-tests -On/${others}.*)

# A virtual environment on the path may lack the modules that the system's Python has.
set(python python3)
execute_process(COMMAND python3 -c "import numpy, pytest" RESULT_VARIABLE lacking ERROR_QUIET)
if(lacking)
  set(python /usr/bin/python3)
endif()

# add_pytest(NAME PATH COST [VARIABLE=value...]). CTest starts the costliest first.
function(add_pytest name path cost)
  add_test(NAME ${name} COMMAND ${python} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${path})
  set_tests_properties(${name} PROPERTIES COST ${cost}
    ENVIRONMENT "${environment};INCERTA_BUILD=${PROJECT_BINARY_DIR};${ARGN}")
endfunction()

if(INCERTA_WITH_INTERPRETER)
  foreach(suite IN LISTS suites)
    add_gtest(Ptx.${suite} incerta-tests-ptx On/${suite}.*/cuda)
  endforeach()
  add_gtest(Ptx.Core incerta-tests-ptx */cuda:OwnStream.*:Cuda*:Context.*:BackendChoice.*-On/${others}.*)
  add_gtest(Ptx.SmallDevice incerta-tests-ptx */cuda INCERTA_PTX_MULTIPROCESSORS=2)
  set_tests_properties(Ptx.SmallDevice PROPERTIES COST 30)
  add_pytest(Ptx.Coverage ptx/test_coverage.py 5)

  add_executable(incerta-interpreter-tests)
  incerta_sources(incerta-interpreter-tests ptx/counters_test.cu ptx/planted_faults_test.cu ptx/steady_state_test.cu)
  target_link_libraries(incerta-interpreter-tests PRIVATE incerta_interpreter incerta_test_support)
  target_compile_options(incerta-interpreter-tests PRIVATE -Xcompiler=-O0)
  add_gtest(Ptx.Interpreter incerta-interpreter-tests *)
  if(INCERTA_BUILD_BENCHMARKS)
    add_pytest(Ptx.Budgets ptx/test_budgets.py 15)
  endif()
endif()

if(NOT INCERTA_BUILD_TOOLS)
  return()
endif()

add_executable(incerta-io-tests)
incerta_sources(incerta-io-tests io/layout_test.cpp io/library_test.cpp io/round_trip_test.cpp io/values_test.cpp)
target_link_libraries(incerta-io-tests PRIVATE incerta::io fmt::fmt GTest::gmock_main)
target_include_directories(incerta-io-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(incerta-io-tests PRIVATE -O0)
add_gtest(Readers incerta-io-tests *)

add_pytest(CommandLine cli 50 INCERTA=$<TARGET_FILE:incerta_cli> $<$<BOOL:${INCERTA_SANITIZE}>:INCERTA_SANITIZED=1>)
if(NOT INCERTA_SANITIZE)
  add_pytest(Package package 100)
endif()
if(INCERTA_WITH_INTERPRETER)
  add_pytest(Ptx.CommandLine cli 80 INCERTA=$<TARGET_FILE:incerta_cli-ptx> INCERTA_BACKEND=cuda)
  if(INCERTA_BUILD_BENCHMARKS)
    add_pytest(Ptx.Rehearsal ptx/test_rehearsal.py 60)
  endif()
endif()

# Other builds only compile it, so that it keeps up with the readers.
if(INCERTA_SANITIZE STREQUAL "fuzzer")
  add_executable(incerta-fuzz fuzz/readers.cpp)
  target_link_options(incerta-fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(incerta-fuzz OBJECT fuzz/readers.cpp)
  target_compile_options(incerta-fuzz PRIVATE -O0)
endif()
target_link_libraries(incerta-fuzz PRIVATE incerta::io fmt::fmt xxhash)
target_include_directories(incerta-fuzz PRIVATE ${PROJECT_SOURCE_DIR})

if(INCERTA_WITH_MPI)
  incerta_add_program(incerta-mpi-tests SOURCES distributed/ranks_test.cpp LIBRARIES incerta::mpi GTest::gmock)
  target_compile_options(incerta-mpi-tests_main PRIVATE -O0)
  add_pytest(Mpi distributed 1 INCERTA_BIN=${PROJECT_BINARY_DIR}/bin)
  set_tests_properties(Mpi PROPERTIES RUN_SERIAL ON)
  if(INCERTA_WITH_INTERPRETER)
    add_pytest(Ptx.Mpi distributed 1 INCERTA_BIN=${PROJECT_BINARY_DIR}/bin INCERTA_SUFFIX=-ptx)
    set_tests_properties(Ptx.Mpi PROPERTIES RUN_SERIAL ON)
  endif()
endif()

function(add_example_test name expected_output)
  add_test(NAME Example.${name} COMMAND incerta-example-${name} ${ARGN})
  set_tests_properties(Example.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected_output}")
endfunction()
add_example_test(uncertainty "point 0: aleatoric 0.693, epistemic 0.000")
add_example_test(network "x =  0: mean +-?0\\.0[0-9]+, aleatoric 1\\.[01]")
add_example_test(sampling "slope: mean 1\\.[2-8].*R-hat 1\\.0")
add_example_test(active_learning "random 0\\.0[6-9].*diverse batches 0\\.0[0-4]")
add_example_test(knapsack "by weight: 220, optimal.*by volume too: 210")
add_example_test(portfolio "weights 0.60 0.40 0.00")
add_example_test(circuit "5 gates, 0 wrong bits.*after repair 0")
add_example_test(tune "test NLL: evolution -?[01]\\.[0-9]+, random search -?[01]\\.")
add_example_test(radar "missile 0.30, fighter 0.75, airliner 0.10, so it is most like a fighter")
add_example_test(rules "fan 50.0.fan 80.0.*flu 0.56.flu -0.50")
add_example_test(tour "tours: 120" ${PROJECT_SOURCE_DIR}/examples/grid.tsp)
add_example_test(pagerank "page 2: 0.3453")
add_example_test(markov "ends with 4 coins: 0.3077")
add_example_test(evolution "best fitness 0\\.0")
