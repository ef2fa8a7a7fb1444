incerta_sources(incerta em.cpp fit.cpp)
