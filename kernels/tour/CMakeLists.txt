incerta_sources(incerta local_search.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta local_search.cu)
endif()
