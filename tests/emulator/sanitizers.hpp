#pragma once

// The emulator is built without sanitizers, and tells whichever one the program has what it is doing.

#include <sanitizer/asan_interface.h>
#include <sanitizer/tsan_interface.h>

#pragma weak __asan_poison_memory_region
#pragma weak __asan_unpoison_memory_region
#pragma weak __asan_address_is_poisoned
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#pragma weak __tsan_acquire
#pragma weak __tsan_release
#pragma weak __tsan_create_fiber
#pragma weak __tsan_get_current_fiber
#pragma weak __tsan_switch_to_fiber

namespace emulator {

/// Calls a sanitizer's function if the program has that sanitizer.
template <class Result, class... Parameters, class... Arguments>
Result if_linked(Result (*function)(Parameters...), Arguments... arguments) {
  return function != nullptr ? function(arguments...) : Result();
}

}  // namespace emulator
