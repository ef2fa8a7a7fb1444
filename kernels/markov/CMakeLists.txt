incerta_sources(incerta walk.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta linear.cu walk.cu)
endif()
