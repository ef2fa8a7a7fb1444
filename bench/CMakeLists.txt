find_package(benchmark REQUIRED)

add_library(incerta_graphs STATIC graphs.cpp)
target_include_directories(incerta_graphs PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(incerta_graphs PUBLIC incerta OpenMP::OpenMP_CXX)

add_executable(incerta-rmat stream_rmat.cpp)
target_link_libraries(incerta-rmat PRIVATE incerta_graphs)

find_package(nlohmann_json REQUIRED)
add_executable(incerta-posteriordb posteriordb.cpp)
target_link_libraries(incerta-posteriordb PRIVATE incerta nlohmann_json::nlohmann_json)

add_executable(incerta-quality quality.cpp)
target_link_libraries(incerta-quality PRIVATE incerta nlohmann_json::nlohmann_json)

add_executable(incerta-bench batch_fitness.cpp fronts.cpp fuzzy.cpp main.cpp models.cpp pagerank.cpp posteriors.cpp)
incerta_cu_sources(incerta-bench generation.cu uncertainty.cu)
target_link_libraries(incerta-bench PRIVATE incerta_graphs benchmark::benchmark hwy::hwy)
incerta_batch_sources(incerta-bench WHOLE)
