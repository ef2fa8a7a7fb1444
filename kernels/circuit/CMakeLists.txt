incerta_sources(incerta circuit.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta circuit.cu)
endif()
