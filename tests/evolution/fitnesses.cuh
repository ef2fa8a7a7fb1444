#pragma once

#include <cmath>

#include "incerta/per_row.cuh"

namespace incerta::test {

struct Ones {
  INCERTA_HOST_DEVICE int operator()(Row<Word> genome) const {
    int ones = 0;
    for (const Word word : genome) ones += count_ones(word);
    return ones;
  }
};

struct SquaredLength {
  template <class Gene>
  INCERTA_HOST_DEVICE double operator()(Row<Gene> genome) const {
    double sum = 0;
    for (const Gene x : genome) sum += static_cast<double>(x) * static_cast<double>(x);
    return sum;
  }
};

struct FirstGene {
  INCERTA_HOST_DEVICE double operator()(Row<float> genome) const { return genome[0] == 99 ? NAN : genome[0]; }
};

struct RandomFitness {
  template <class Gene>
  INCERTA_HOST_DEVICE double operator()(Row<Gene> /*genome*/, RandomStream& random) const {
    return random.uniform();
  }
};

// Two goals at odds, rounded so that many tie, under a constraint.
struct Tradeoff {
  INCERTA_HOST_DEVICE Evaluation<2> operator()(Row<double> x) const {
    return {{std::round(100 * x[0]) / 100, std::round(100 * (x[0] * x[0] + x[1] + x[2])) / 100}, 0.2 - x[0]};
  }
};

struct NoisyOnes {
  INCERTA_HOST_DEVICE double operator()(Row<Word> genome, RandomStream& random) const {
    return Ones{}(genome) + random.below(3);
  }
};

}  // namespace incerta::test
