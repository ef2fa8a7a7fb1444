#pragma once

#include "incerta/per_row.cuh"

namespace incerta::bench {

/// The fitness of OneMax.
struct Ones {
  INCERTA_HOST_DEVICE int operator()(Row<Word> genome) const {
    int ones = 0;
    for (const Word word : genome) ones += count_ones(word);
    return ones;
  }
};

}  // namespace incerta::bench
