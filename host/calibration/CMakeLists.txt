incerta_sources(incerta class_scores.cpp conformal.cpp forecast.cpp risk_coverage.cpp temperature.cpp)
