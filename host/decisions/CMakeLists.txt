incerta_sources(incerta decide.cpp select.cpp)
