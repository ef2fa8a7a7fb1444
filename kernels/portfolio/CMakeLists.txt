incerta_sources(incerta portfolio.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta portfolio.cu)
endif()
