incerta_sources(incerta netlist.cpp search.cpp truth_table.cpp)
