find_package(benchmark REQUIRED)

add_library(incerta_graphs STATIC graphs.cpp)
target_include_directories(incerta_graphs PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(incerta_graphs PUBLIC incerta OpenMP::OpenMP_CXX)

add_executable(incerta-rmat stream_rmat.cpp)
target_link_libraries(incerta-rmat PRIVATE incerta_graphs)

if(TARGET incerta_io)
  find_package(fmt REQUIRED)
  add_executable(incerta-graphs rank_graphs.cpp)
  target_link_libraries(incerta-graphs PRIVATE incerta_graphs incerta_io fmt::fmt)
  target_compile_options(incerta-graphs PRIVATE -march=native)  # The peer is compiled for this machine.
endif()

find_package(nlohmann_json REQUIRED)
add_executable(incerta-posteriordb posteriordb.cpp)
target_include_directories(incerta-posteriordb PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(incerta-posteriordb PRIVATE incerta nlohmann_json::nlohmann_json)

if(TARGET incerta_io)
  add_executable(incerta-samplers EXCLUDE_FROM_ALL samplers.cpp)
  target_link_libraries(incerta-samplers PRIVATE incerta_io nlohmann_json::nlohmann_json)
  add_library(nutpie-density MODULE EXCLUDE_FROM_ALL peers/nutpie_density.cpp)
  target_link_libraries(nutpie-density PRIVATE nlohmann_json::nlohmann_json)
  target_compile_features(nutpie-density PRIVATE cxx_std_20)
  foreach(target incerta-samplers nutpie-density)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  endforeach()
  add_custom_target(sampler-race DEPENDS incerta-samplers nutpie-density)
endif()

add_executable(incerta-quality quality.cpp)
target_link_libraries(incerta-quality PRIVATE incerta nlohmann_json::nlohmann_json)

add_library(bbob-search MODULE EXCLUDE_FROM_ALL bbob_search.cpp)
target_link_libraries(bbob-search PRIVATE incerta)

add_executable(incerta-tensors tensors.cpp)
target_include_directories(incerta-tensors PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(incerta-tensors PRIVATE incerta hwy::hwy)

add_library(incerta_workloads STATIC)
incerta_sources(incerta_workloads batch_fitness.cpp crossover.cu device.cu fronts.cpp fuzzy.cpp generation.cu markov.cpp
  models.cpp
  pagerank.cpp posteriors.cpp solvers.cpp uncertainty.cu workload.cpp)
target_link_libraries(incerta_workloads PUBLIC incerta_graphs PRIVATE hwy::hwy)
incerta_add_program(incerta-bench SOURCES main.cpp LIBRARIES incerta_workloads benchmark::benchmark)

if(INCERTA_WITH_INTERPRETER)
  find_package(fmt REQUIRED)
  add_executable(incerta-counts counts.cpp)
  target_link_libraries(incerta-counts PRIVATE incerta_interpreter incerta_workloads fmt::fmt nlohmann_json::nlohmann_json)
  target_compile_options(incerta-counts PRIVATE -O0)  # It only prints.
endif()
