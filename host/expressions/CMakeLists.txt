incerta_sources(incerta formulas.cpp functions.cpp parser.cpp program.cpp tape.cpp text.cpp)
