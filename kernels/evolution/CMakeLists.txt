incerta_sources(incerta breed.cpp cma/cma.cpp dominance.cpp permutation.cpp survival.cpp)
if(INCERTA_WITH_CUDA)
  incerta_sources(incerta breed.cu cma/cma.cu dominance.cu genome.cu permutation.cu survival.cu)
endif()
