#pragma once

// The tags on which every data-parallel step is overloaded, with what a step needs to run.

#include "incerta/context.hpp"
#include "kernels/core/indexing.hpp"
#include "kernels/core/scratch.hpp"

namespace incerta {

class Blas;

struct Cpu {
  Scratch& scratch;
  int threads;
};

struct Cuda {
  Scratch& scratch;
  Stream stream;
  int multiprocessors;
  Blas& blas;
};

}  // namespace incerta
