incerta_sources(incerta search.cpp universe.cpp)
