incerta_sources(incerta walkers.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta walkers.cu)
endif()
