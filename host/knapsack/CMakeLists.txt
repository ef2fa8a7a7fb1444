incerta_sources(incerta exact.cpp genetic.cpp knapsack.cpp relaxation.cpp)
