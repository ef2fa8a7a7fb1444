incerta_sources(incerta dirichlet.cpp linear_regression.cpp)
