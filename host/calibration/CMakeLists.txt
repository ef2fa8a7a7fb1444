incerta_sources(incerta class_scores.cpp conformal.cpp forecast.cpp recalibrate.cpp risk_coverage.cpp temperature.cpp)
