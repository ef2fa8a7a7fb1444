find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# CLI11 is slow to compile, so only main.cpp sees it.
add_executable(incerta_cli entropy.cpp info.cpp main.cpp pagerank.cpp run.cpp split.cpp variance.cpp)
set_target_properties(incerta_cli PROPERTIES OUTPUT_NAME incerta INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
target_link_libraries(incerta_cli PRIVATE incerta_io CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS incerta_cli)
