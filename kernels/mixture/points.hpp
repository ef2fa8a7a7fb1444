#pragma once

// A mixture's steps that are one formula per point.

#include <cmath>

#include "incerta/random.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/fault.hpp"
#include "kernels/core/indexing.hpp"
#include "kernels/core/random_streams.hpp"

namespace incerta::inline mixture {

struct CheckPoint {
  Input<2> points;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index point) const {
    for (Index j = 0; j < points.shape[1]; ++j) {
      if (!(std::fabs(load_real(points, point, j)) <= greatest_table_value))
        faults.report(Fault::bad_table_value, point, j);
    }
  }
};

/// An argmax as a reduction: the sum of two candidates is the one with the greater key. A key of 0 is no point.
struct SeedCandidate {
  double key;
  Index point;

  INCERTA_HOST_DEVICE SeedCandidate operator+(const SeedCandidate& other) const {
    return other.key > key || (other.key == key && other.point < point) ? other : *this;
  }
};

/// The D^2 sampling of k-means++ (Arthur and Vassilvitskii 2007). Updates a point's squared distance from the seeds
/// with the newest one. Its key is that distance over an exponential variable, so the probability that it has the
/// greatest key is in proportion to the distance.
struct KMeansPlusPlusKey {
  Input<2> points;
  /// [dimensions]: 1 over each column's variance.
  const double* metric;
  double* distances;
  Index newest;
  std::uint64_t seed;
  std::uint32_t restart;
  std::uint32_t round;

  INCERTA_HOST_DEVICE SeedCandidate operator()(Index point) const {
    double distance = 0;
    for (Index j = 0; j < points.shape[1]; ++j) {
      const double difference = load_real(points, point, j) - load_real(points, newest, j);
      distance += difference * difference * metric[j];
    }
    distance = round == 1 ? distance : smaller(distance, distances[point]);
    distances[point] = distance;
    const PhiloxBlock bits = philox(seed, {static_cast<std::uint32_t>(point), restart, round, k_means_stream});
    return {distance / -std::log(to_uniform(bits.x)), point};
  }
};

struct DrawFromMixture {
  /// [components]: the weights' running sum.
  const double* cumulative;
  const double* means;
  /// The covariances' Cholesky factors, laid out as `GaussianMixture::covariances`.
  const double* factors;
  Index components;
  bool full;
  std::uint64_t seed;
  /// [points, dimensions], contiguous.
  View<double, 2> points;

  INCERTA_HOST_DEVICE void operator()(Index point) const {
    const Index size = points.shape[1];
    RandomStream random(seed, static_cast<std::uint32_t>(point), static_cast<std::uint32_t>(point >> 32),
                        mixture_draw_stream);
    const double choice = random.uniform() * cumulative[components - 1];
    const Index k = first_failing(components - 1, [&](Index i) { return cumulative[i] < choice; });
    double* x = &points(point, 0);
    for (Index j = 0; j < size; ++j) x[j] = random.normal();
    for (Index j = size - 1; j >= 0; --j) {
      double offset = full ? 0 : factors[k * size + j] * x[j];
      for (Index i = 0; full && i <= j; ++i) offset += factors[(k * size + j) * size + i] * x[i];
      x[j] = means[k * size + j] + offset;
    }
  }
};

}  // namespace incerta::inline mixture
