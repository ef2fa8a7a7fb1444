incerta_sources(incerta anderson.cpp arrange.cpp blocks/block_sweep.cpp blocks/blocks.cpp push/out_edges.cpp push/push.cpp
  sweep.cpp tiles.cpp top_k.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta arrange.cu graph.cu push/out_edges.cu push/push.cu sweep.cu top_k.cu vectors.cu)
endif()
