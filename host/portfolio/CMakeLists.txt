incerta_sources(incerta eligible_assets.cpp estimate.cpp search.cpp)
