incerta_sources(incerta machine.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta machine.cu)
endif()
