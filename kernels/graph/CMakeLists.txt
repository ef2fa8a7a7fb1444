incerta_sources(incerta arrange.cpp sweep.cpp tiles.cpp top_k.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta arrange.cu graph.cu sweep.cu top_k.cu vectors.cu)
endif()
