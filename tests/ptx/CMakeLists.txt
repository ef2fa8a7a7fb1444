# The PTX interpreter. A program that links these objects takes nothing from CUDA's static runtime, and a call that they
# lack fails to link.
add_library(incerta_interpreter OBJECT)
incerta_sources(incerta_interpreter
  access.cpp
  barrier.cpp
  collective.cpp
  compare.cpp
  convert.cpp
  counters.cpp
  cublas.cpp
  decode.cpp
  execute.cpp
  floating.cpp
  fuse.cpp
  grid.cpp
  integer.cpp
  layout.cpp
  locate.cpp
  matrix.cpp
  memory.cpp
  move.cpp
  parse.cpp
  races.cpp
  registers.cpp
  registry.cpp
  runtime_device.cpp
  runtime_launch.cpp
  runtime_memory.cpp
  runtime_streams.cpp
  special_registers.cpp
  symbols.cpp)
target_compile_features(incerta_interpreter PUBLIC cxx_std_20)
target_include_directories(incerta_interpreter PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(incerta_interpreter SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
# It runs only where it is built. Its arithmetic must round exactly as each instruction says.
target_compile_options(incerta_interpreter PRIVATE -march=native -ffp-contract=off -frounding-math)
# The tests of the Python package preload it in a shared library. These flags keep it as fast as it is in a program.
target_compile_options(incerta_interpreter PRIVATE -fPIC -fno-semantic-interposition -ftls-model=initial-exec)
# A program that bears cuBLAS's name is what dlopen finds under that name, so the library loads the stand-in.
target_link_options(incerta_interpreter INTERFACE
  LINKER:-soname,${INCERTA_CUBLAS_NAME} LINKER:--export-dynamic-symbol=cublas*)
