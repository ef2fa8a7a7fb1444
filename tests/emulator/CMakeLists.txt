find_package(Boost REQUIRED CONFIG COMPONENTS context)

# Shared, so that the program and the cuBLAS stand-in that it loads see one device.
add_library(incerta_emulator SHARED device_memory.cpp runtime.cpp scheduler.cpp)
target_compile_features(incerta_emulator PUBLIC cxx_std_20)
target_include_directories(incerta_emulator INTERFACE .)
target_include_directories(incerta_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
foreach(directory IN LISTS CUDAToolkit_INCLUDE_DIRS)
  target_include_directories(incerta_emulator SYSTEM INTERFACE ${directory}/cccl)
endforeach()
target_link_libraries(incerta_emulator PRIVATE Boost::context)
target_link_options(incerta_emulator INTERFACE
  $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/shared_memory.ld>)

add_library(incerta_emulated_cublas SHARED cublas.cpp)
target_link_libraries(incerta_emulated_cublas PRIVATE incerta_emulator)

# The scheduler's own state is shared among fibers on purpose.
target_compile_options(incerta_emulator PRIVATE -O2 -fno-sanitize=all)
target_compile_options(incerta_emulated_cublas PRIVATE -O2 -fno-sanitize=all)
