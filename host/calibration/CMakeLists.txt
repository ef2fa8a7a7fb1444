incerta_sources(incerta class_scores.cpp conformal.cpp detection.cpp forecast.cpp recalibrate.cpp risk_coverage.cpp temperature.cpp)
