# The numeric core, incerta::incerta. It needs only Highway, OpenMP and CUDA's static runtime.

find_package(hwy 1.0 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(incerta
  host/bayes/network.cpp
  host/bayes/predict.cpp
  host/core/arguments.cpp
  host/core/array.cpp
  host/core/context.cpp
  host/core/error.cpp
  host/core/fault_check.cpp
  host/core/thread_count.cpp
  host/evolution/evolve.cpp
  host/evolution/population.cpp
  host/markov/graph.cpp
  host/markov/pagerank.cpp
  host/markov/power_iteration.cpp
  host/uncertainty/calibration.cpp
  host/uncertainty/entropy.cpp
  host/uncertainty/variance.cpp
  kernels/bayes/network.cpp
  kernels/core/memory.cpp
  kernels/core/parallel.cpp
  kernels/core/scratch.cpp
  kernels/evolution/breed.cpp
  kernels/evolution/ranking.cpp
  kernels/markov/graph.cpp
  kernels/markov/sweep.cpp
  kernels/uncertainty/entropy.cpp
  kernels/uncertainty/variance.cpp)
add_library(incerta::incerta ALIAS incerta)

target_compile_features(incerta PUBLIC cxx_std_20)
target_include_directories(incerta
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(incerta PRIVATE
  INCERTA_VERSION="${PROJECT_VERSION}" INCERTA_WITH_CUDA=$<BOOL:${INCERTA_WITH_CUDA}>)
target_link_libraries(incerta PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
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

target_sources(incerta PRIVATE kernels/core/blas.cpp kernels/core/cuda_device.cpp)
incerta_cu_sources(incerta
  kernels/bayes/network.cu
  kernels/core/device_probe.cu
  kernels/core/sort_scan.cu
  kernels/evolution/breed.cu
  kernels/evolution/genome.cu
  kernels/evolution/ranking.cu
  kernels/markov/extrapolate.cu
  kernels/markov/graph.cu
  kernels/markov/sweep.cu
  kernels/uncertainty/calibration.cu
  kernels/uncertainty/entropy.cu
  kernels/uncertainty/variance.cu)
target_link_libraries(incerta PRIVATE ${CMAKE_DL_LIBS})

if(INCERTA_WITH_NVCC)
  target_link_libraries(incerta PRIVATE CUDA::cudart_static)
  set_target_properties(incerta PROPERTIES CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
  set(cublas_name libcublas.so.${CUDAToolkit_VERSION_MAJOR})
  set(cublas_directory ${CUDAToolkit_LIBRARY_DIR})
else()
  set(cublas_name $<TARGET_FILE_NAME:incerta_emulated_cublas>)
  set(cublas_directory $<TARGET_FILE_DIR:incerta_emulated_cublas>)
  add_dependencies(incerta incerta_emulated_cublas)
endif()
set_source_files_properties(kernels/core/blas.cpp PROPERTIES COMPILE_DEFINITIONS
  "INCERTA_CUBLAS_NAME=\"${cublas_name}\";INCERTA_CUBLAS_DIRECTORY=\"${cublas_directory}\"")
