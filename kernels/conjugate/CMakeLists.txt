if(INCERTA_WITH_CUDA)
  incerta_sources(incerta formulas.cu)
endif()
