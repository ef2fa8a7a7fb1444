incerta_sources(incerta novelty.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta formulas.cu novelty.cu)
endif()
