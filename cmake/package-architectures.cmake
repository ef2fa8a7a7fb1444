# cpack runs this before it packs. A development build holds code for one GPU, so the package gets a build of its own
# with CPACK_CUDA_ARCHITECTURES.

if(CPACK_CUDA_ARCHITECTURES STREQUAL CPACK_INCERTA_BUILT_ARCHITECTURES)
  return()
endif()
list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 folder)
string(APPEND folder /all-architectures)
message("Building for CUDA architectures ${CPACK_CUDA_ARCHITECTURES} in ${folder}")
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_COMMAND} -B ${folder} ${CPACK_INCERTA_CONFIGURE_ARGUMENTS}
  "-DCMAKE_CUDA_ARCHITECTURES=${CPACK_CUDA_ARCHITECTURES}")
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_COMMAND} --build ${folder} --parallel ${cores})
set(CPACK_INSTALL_CMAKE_PROJECTS ${folder} incerta ALL /)
