incerta_sources(incerta active_set.cpp eligible_assets.cpp estimate.cpp exact.cpp search.cpp)
