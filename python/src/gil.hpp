#pragma once

// Releasing and taking the GIL. When the interpreter exits, Python before 3.14 ends a daemon thread that wants the GIL
// by unwinding its stack, which would run destructors that need the GIL too. Such a thread sleeps instead, as in 3.14.

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace incerta::python {

/// Wraps a step that takes the GIL, or that runs Python code and so may yield it.
template <class Step>
auto unless_exiting(const Step& step) {
  try {
    return step();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    unless_exiting([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class WithGil {
 public:
  WithGil() = default;
  WithGil(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = unless_exiting(PyGILState_Ensure);
};

template <class... Arguments>
nanobind::object call_python(nanobind::handle function, const Arguments&... arguments) {
  return unless_exiting([&] { return function(arguments...); });
}

}  // namespace incerta::python
