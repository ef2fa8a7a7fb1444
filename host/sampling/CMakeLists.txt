incerta_sources(incerta diagnose.cpp gradient_check.cpp mass_matrix.cpp model.cpp model_draws.cpp sample.cpp
                stragglers.cpp warmup.cpp)
