incerta_sources(incerta netlist.cpp search.cpp synthesis.cpp truth_table.cpp)
