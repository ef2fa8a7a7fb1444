# Compiler flags for the project's own targets. Nothing here reaches a program that links the library.

# Kernels move arrays of one type as vectors of another, hence -fno-strict-aliasing.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-fno-strict-aliasing;-fno-math-errno;-fno-trapping-math>")
if(INCERTA_STRICT)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>
                      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xptxas=-warn-spills,-Werror>")
endif()

if(INCERTA_SANITIZE STREQUAL "address")
  # Those that are left out add little to AddressSanitizer but compile time.
  set(INCERTA_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize=null,vptr,object-size,pointer-overflow
    -fno-sanitize-recover=all)
elseif(INCERTA_SANITIZE STREQUAL "fuzzer")
  set(INCERTA_SANITIZER_FLAGS -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
elseif(INCERTA_SANITIZE)
  message(FATAL_ERROR "INCERTA_SANITIZE must be address, fuzzer or empty")
endif()
if(INCERTA_SANITIZE)
  add_compile_options(${INCERTA_SANITIZER_FLAGS})
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)  # It raises false alarms in <regex> there.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)  # Instrumented loops cannot be vectorised.
endif()
add_link_options(${INCERTA_SANITIZER_FLAGS})

# Kernels keep vectors in arrays, which needs their width at compile time. SSSE3 would add nothing to the baseline.
set(INCERTA_SKIPPED_TARGETS "HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3")
if(INCERTA_SANITIZE)
  string(APPEND INCERTA_SKIPPED_TARGETS "|HWY_SSE4|HWY_AVX3|HWY_AVX3_DL")  # Each costs minutes to compile there.
endif()
add_compile_definitions("HWY_DISABLED_TARGETS=(${INCERTA_SKIPPED_TARGETS})")
