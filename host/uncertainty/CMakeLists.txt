incerta_sources(incerta entropy.cpp variance.cpp)
