incerta_sources(incerta compose.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta compose.cu)
endif()
