# Compiler flags for the project's own targets. Nothing here reaches a program that links the library.

# Kernels move arrays of one type as vectors of another, hence -fno-strict-aliasing.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-fno-strict-aliasing;-fno-math-errno;-fno-trapping-math>")
if(INCERTA_STRICT)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>
                      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xptxas=-warn-spills,-Werror>")
endif()

if(INCERTA_SANITIZE STREQUAL "address")
  # Thrust forms references to null, which it never reads.
  set(INCERTA_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize=null,vptr -fno-sanitize-recover=all)
elseif(INCERTA_SANITIZE STREQUAL "thread")
  set(INCERTA_SANITIZER_FLAGS -fsanitize=thread)
elseif(INCERTA_SANITIZE)
  message(FATAL_ERROR "INCERTA_SANITIZE must be address, thread or empty")
endif()
if(INCERTA_SANITIZE)
  add_compile_options(${INCERTA_SANITIZER_FLAGS} -Wno-maybe-uninitialized)  # GCC raises false alarms in <regex> there.
endif()
add_link_options(${INCERTA_SANITIZER_FLAGS})

# Kernels keep vectors in arrays, which needs their width at compile time. SSSE3 would add nothing to the baseline.
set(INCERTA_SKIPPED_TARGETS "HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3")
if(INCERTA_SANITIZE)
  string(APPEND INCERTA_SKIPPED_TARGETS "|HWY_SSE4|HWY_AVX3|HWY_AVX3_DL")  # Each costs minutes to compile there.
endif()
add_compile_definitions("HWY_DISABLED_TARGETS=(${INCERTA_SKIPPED_TARGETS})")
if(INCERTA_SANITIZE STREQUAL "thread")
  add_compile_definitions(HWY_COMPILE_ONLY_STATIC)  # That build is for the CUDA kernels.
endif()

# With INCERTA_BATCH, compiles each folder of a target as one file, which halves a clean build and the linter's time.
# Kernels stay apart, since Highway includes each once per vector target. clang's analyser looks into the files that a
# batch includes only if its name has "UnifiedSource".
function(incerta_batch_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${INCERTA_BATCH} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "^kernels/|\\.cu$")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "UnifiedSource/${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
