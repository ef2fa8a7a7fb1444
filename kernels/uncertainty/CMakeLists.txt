incerta_sources(incerta entropy.cpp variance.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta entropy.cu variance.cu)
endif()
