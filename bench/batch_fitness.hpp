#pragma once

// The benchmarks' fitness functions for the CPU, as batch callbacks that use vectors themselves.

#include "incerta/evolution.hpp"

namespace incerta::bench {

void count_ones_in_batch(const Batch<Word>& batch);
void rastrigin_in_batch(const Batch<float>& batch);

}  // namespace incerta::bench
