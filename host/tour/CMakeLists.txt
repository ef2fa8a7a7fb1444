incerta_sources(incerta tour.cpp)
