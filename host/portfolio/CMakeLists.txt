incerta_sources(incerta estimate.cpp search.cpp universe.cpp)
