incerta_sources(incerta arithmetic.cpp program.cpp tape.cpp)
