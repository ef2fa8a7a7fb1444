incerta_sources(incerta diagnose.cpp sample.cpp)
