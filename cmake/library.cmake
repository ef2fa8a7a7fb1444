# The numeric core, incerta::incerta. It links only Highway, OpenMP and CUDA's static runtime.

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(hwy 1.0 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(incerta
  host/bayes/density.cpp
  host/bayes/dirichlet.cpp
  host/bayes/fit.cpp
  host/bayes/linear_prior.cpp
  host/bayes/linear_regression.cpp
  host/bayes/network.cpp
  host/bayes/posterior.cpp
  host/bayes/predict.cpp
  host/bayes/scale_table.cpp
  host/bayes/training.cpp
  host/circuit/netlist.cpp
  host/circuit/search.cpp
  host/circuit/truth_table.cpp
  host/core/arguments.cpp
  host/core/array.cpp
  host/core/backend_choice.cpp
  host/core/cholesky.cpp
  host/core/context.cpp
  host/core/error.cpp
  host/core/fault_check.cpp
  host/core/host_copies.cpp
  host/core/machine_limits.cpp
  host/decisions/conformal.cpp
  host/decisions/decide.cpp
  host/decisions/forecast.cpp
  host/decisions/risk_coverage.cpp
  host/decisions/select.cpp
  host/decisions/temperature.cpp
  host/distributed/communicator.cpp
  host/evolution/checkpoint.cpp
  host/evolution/evolution.cpp
  host/evolution/evolve.cpp
  host/evolution/fronts.cpp
  host/evolution/pareto.cpp
  host/evolution/population.cpp
  host/evolution/recipe.cpp
  host/evolution/succession.cpp
  host/knapsack/exact.cpp
  host/knapsack/genetic.cpp
  host/knapsack/knapsack.cpp
  host/knapsack/relaxation.cpp
  host/markov/advance.cpp
  host/markov/bicgstab.cpp
  host/markov/block.cpp
  host/markov/block_solver.cpp
  host/markov/chain.cpp
  host/markov/components.cpp
  host/markov/dense_elimination.cpp
  host/markov/elimination.cpp
  host/markov/elimination_plan.cpp
  host/markov/graph.cpp
  host/markov/graph_share.cpp
  host/markov/long_run.cpp
  host/markov/minimum_degree.cpp
  host/markov/pagerank.cpp
  host/markov/partition.cpp
  host/markov/power_iteration.cpp
  host/markov/refinement.cpp
  host/markov/simulate.cpp
  host/markov/top_k.cpp
  host/mixture/em.cpp
  host/mixture/fit.cpp
  host/models/enumerate_subsets.cpp
  host/models/evidence.cpp
  host/models/leave_one_out.cpp
  host/models/regression_factor.cpp
  host/models/sample_subsets.cpp
  host/models/stacking.cpp
  host/models/three_way.cpp
  host/models/weights.cpp
  host/portfolio/search.cpp
  host/portfolio/universe.cpp
  host/rules/arithmetic.cpp
  host/rules/certainty.cpp
  host/rules/certainty_base.cpp
  host/rules/conclusion.cpp
  host/rules/curves.cpp
  host/rules/fcl.cpp
  host/rules/fis.cpp
  host/rules/fll.cpp
  host/rules/formats.cpp
  host/rules/fuzzy_rule.cpp
  host/rules/inference.cpp
  host/rules/outline.cpp
  host/rules/program.cpp
  host/rules/sets.cpp
  host/rules/syntax.cpp
  host/rules/tape.cpp
  host/sampling/diagnose.cpp
  host/sampling/sample.cpp
  host/tuning/trainer.cpp
  host/tuning/tune.cpp
  host/uncertainty/calibration.cpp
  host/uncertainty/entropy.cpp
  host/uncertainty/variance.cpp
  kernels/bayes/density.cpp
  kernels/bayes/network.cpp
  kernels/bayes/training.cpp
  kernels/core/matrix_product.cpp
  kernels/core/memory.cpp
  kernels/core/parallel.cpp
  kernels/core/scratch.cpp
  kernels/core/transpose.cpp
  kernels/decisions/forecast.cpp
  kernels/decisions/novelty.cpp
  kernels/evolution/breed.cpp
  kernels/evolution/dominance.cpp
  kernels/evolution/permutation.cpp
  kernels/evolution/survival.cpp
  kernels/markov/arrange.cpp
  kernels/markov/sweep.cpp
  kernels/markov/tiles.cpp
  kernels/markov/top_k.cpp
  kernels/markov/walk.cpp
  kernels/mixture/expectation.cpp
  kernels/models/indicators.cpp
  kernels/models/psis.cpp
  kernels/rules/compose.cpp
  kernels/rules/machine.cpp
  kernels/sampling/walkers.cpp
  kernels/solvers/circuit.cpp
  kernels/uncertainty/entropy.cpp
  kernels/uncertainty/variance.cpp)
add_library(incerta::incerta ALIAS incerta)

target_compile_features(incerta PUBLIC cxx_std_20)
target_include_directories(incerta
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(incerta PRIVATE
  INCERTA_VERSION="${PROJECT_VERSION}" INCERTA_WITH_CUDA=$<BOOL:${INCERTA_WITH_CUDA}>)
target_link_libraries(incerta PRIVATE hwy::hwy OpenMP::OpenMP_CXX $<BUILD_INTERFACE:Eigen3::Eigen>)
set_target_properties(incerta PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  CUDA_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
if(BUILD_SHARED_LIBS)
  target_link_options(incerta PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
endif()

if(NOT INCERTA_WITH_CUDA)
  return()
endif()

target_sources(incerta PRIVATE
  kernels/core/blas.cpp
  kernels/core/cuda_device.cpp
  kernels/core/cuda_libraries.cpp
  kernels/core/cuda_memory.cpp)
incerta_cu_sources(incerta
  kernels/bayes/density.cu
  kernels/bayes/formulas.cu
  kernels/bayes/network.cu
  kernels/bayes/training.cu
  kernels/core/convert.cu
  kernels/core/device_probe.cu
  kernels/core/sort_scan.cu
  kernels/core/transpose.cu
  kernels/decisions/forecast.cu
  kernels/decisions/formulas.cu
  kernels/decisions/novelty.cu
  kernels/evolution/breed.cu
  kernels/evolution/dominance.cu
  kernels/evolution/genome.cu
  kernels/evolution/permutation.cu
  kernels/evolution/survival.cu
  kernels/markov/arrange.cu
  kernels/markov/graph.cu
  kernels/markov/linear.cu
  kernels/markov/sweep.cu
  kernels/markov/top_k.cu
  kernels/markov/vectors.cu
  kernels/markov/walk.cu
  kernels/mixture/expectation.cu
  kernels/models/formulas.cu
  kernels/models/indicators.cu
  kernels/models/psis.cu
  kernels/rules/compose.cu
  kernels/rules/machine.cu
  kernels/sampling/walkers.cu
  kernels/solvers/circuit.cu
  kernels/solvers/knapsack.cu
  kernels/solvers/portfolio.cu
  kernels/uncertainty/calibration.cu
  kernels/uncertainty/entropy.cu
  kernels/uncertainty/variance.cu)
target_link_libraries(incerta PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
set_target_properties(incerta PROPERTIES CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
target_compile_definitions(incerta PRIVATE
  INCERTA_CUBLAS_NAME="${INCERTA_CUBLAS_NAME}" INCERTA_CUDA_DIRECTORY="${CUDAToolkit_LIBRARY_DIR}/..")
