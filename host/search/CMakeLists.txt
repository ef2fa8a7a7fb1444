incerta_sources(incerta_io documents.cpp keyword_index.cpp search_index.cpp terms.cpp)
