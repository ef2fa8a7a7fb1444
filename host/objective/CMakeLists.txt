incerta_sources(incerta_io objective.cpp optimize.cpp program_guard.cpp program_runs.cpp programs.cpp variables.cpp)
