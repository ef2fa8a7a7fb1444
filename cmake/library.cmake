# The numeric core, incerta::incerta. It links only Highway, OpenMP and CUDA's static runtime.

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(hwy 1.0 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(incerta)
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

foreach(area IN ITEMS core tour calibration circuit conjugate decisions evolution expressions graph knapsack markov mixture
                      models networks portfolio rules sampling uncertainty)
  add_subdirectory(kernels/${area})
  add_subdirectory(host/${area})
endforeach()
add_subdirectory(host/distributed)

if(NOT INCERTA_WITH_CUDA)
  return()
endif()

target_link_libraries(incerta PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
set_target_properties(incerta PROPERTIES CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
target_compile_definitions(incerta PRIVATE
  INCERTA_CUBLAS_NAME="${INCERTA_CUBLAS_NAME}" INCERTA_CUDA_DIRECTORY="${CUDAToolkit_LIBRARY_DIR}/..")
