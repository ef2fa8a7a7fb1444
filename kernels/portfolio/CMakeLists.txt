if(INCERTA_WITH_CUDA)
  incerta_sources(incerta portfolio.cu)
endif()
