#pragma once

// The tags on which every data-parallel step is overloaded, with what a step needs to run.

#include "incerta/context.hpp"
#include "kernels/core/indexing.hpp"
#include "kernels/core/scratch.hpp"

namespace incerta {

class Blas;
class ThreadGovernors;

struct Cpu {
  Scratch& scratch;
  int threads;
  /// Null if the user stated the thread count, which is then obeyed.
  ThreadGovernors* governors;
};

struct Cuda {
  Scratch& scratch;
  Stream stream;
  int multiprocessors;
  int compute_capability;
  Blas& blas;
};

}  // namespace incerta
