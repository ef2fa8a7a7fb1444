incerta_sources(incerta_io svg_plot.cpp)
