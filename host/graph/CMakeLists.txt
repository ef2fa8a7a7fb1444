incerta_sources(incerta graph.cpp graph_partition.cpp pagerank.cpp partitioner.cpp power_iteration.cpp top_k.cpp)
