incerta_sources(incerta graph.cpp graph_share.cpp pagerank.cpp partition.cpp power_iteration.cpp top_k.cpp)
