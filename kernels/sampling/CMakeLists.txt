incerta_sources(incerta chains.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta chains.cu)
endif()
