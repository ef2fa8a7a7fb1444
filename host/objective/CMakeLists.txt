incerta_sources(incerta_io program_guard.cpp programs.cpp)
