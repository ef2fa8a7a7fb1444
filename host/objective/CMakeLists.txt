incerta_sources(incerta_io formula.cpp program_guard.cpp programs.cpp)
