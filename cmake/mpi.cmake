# The optional target incerta::mpi. Sets INCERTA_WITH_MPI.

set(MPI_CXX_SKIP_MPICXX ON)
if(INCERTA_MPI STREQUAL "AUTO")
  find_package(MPI QUIET COMPONENTS CXX)
elseif(INCERTA_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()
set(INCERTA_WITH_MPI OFF)
if(INCERTA_MPI AND MPI_CXX_FOUND)
  set(INCERTA_WITH_MPI ON)
  # It is always static, so that a shared core serves any MPI.
  add_library(incerta_mpi STATIC host/distributed/mpi.cpp)
  add_library(incerta::mpi ALIAS incerta_mpi)
  set_target_properties(incerta_mpi PROPERTIES EXPORT_NAME mpi POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(incerta_mpi PUBLIC incerta MPI::MPI_CXX)
endif()
message(STATUS "incerta: MPI ${INCERTA_WITH_MPI} (INCERTA_MPI=${INCERTA_MPI})")
