incerta_sources(incerta draws.cpp entropy.cpp variance.cpp)
