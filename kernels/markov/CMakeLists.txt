incerta_sources(incerta linear.cpp walk.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta linear.cu walk.cu)
endif()
