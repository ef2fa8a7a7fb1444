incerta_sources(incerta expectation.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta expectation.cu)
endif()
