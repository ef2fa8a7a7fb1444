find_package(benchmark REQUIRED)

add_executable(incerta-bench batch_fitness.cpp main.cpp pagerank.cpp)
incerta_cu_sources(incerta-bench generation.cu uncertainty.cu)
target_include_directories(incerta-bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(incerta-bench PRIVATE incerta benchmark::benchmark hwy::hwy OpenMP::OpenMP_CXX)
