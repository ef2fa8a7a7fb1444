incerta_sources(incerta knapsack.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta knapsack.cu)
endif()
