incerta_sources(incerta_io encoding.cpp model_file.cpp)
