#pragma once

// The E-step of EM: each point's responsibilities, and the moments that they weigh. Beyond a point tile's own
// operations, `PointTile` needs `load`, `diagonal_scores`, `full_scores` and `diagonal_moments`.

#include "incerta/mixture.hpp"
#include "kernels/core/backend.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/parallel.hpp"

namespace incerta::inline mixture {

/// A mixture as the pass reads it, on the device. Points and centres are measured from `origin`. The log of a
/// component's weighted density is its constant - |whitening * point - whitened centre|^2.
template <class Real>
struct WhitenedMixture {
  int components;
  int dimensions;
  bool full;
  const Real* origin;      ///< [dimensions]
  const Real* constants;   ///< [components]
  const Real* centres;     ///< [components, dimensions]
  const Real* whitened;    ///< [components, dimensions]
  const Real* whitenings;  ///< [components, dimensions], or lower triangles in [components, dimensions, dimensions].

  /// A component's sums are of r, of r d and of r d d (or d d^T), where d is measured from its centre.
  [[nodiscard]] INCERTA_HOST_DEVICE Index sums_per_component() const {
    return 1 + dimensions + dimensions * Index{full ? dimensions : 1};
  }
  /// Counts the log likelihood, and each component's sums.
  [[nodiscard]] INCERTA_HOST_DEVICE Index sum_count() const { return 1 + components * sums_per_component(); }
  [[nodiscard]] Index tile_rows() const { return dimensions + components + 2 + (full ? 2 * dimensions + 1 : 0); }
};

template <class Real>
struct ExpectationJob {
  WhitenedMixture<Real> mixture;
  Input<2> points;
  MixtureOutputs outputs;
  /// Whether to sum the components' moments as well as the log likelihood.
  bool with_moments;
  /// The points are shared among this many teams, each with its row of `sums` [parts, sum_count].
  Index parts;
  double* sums;
};

template <class Real, class PointTile>
struct Expectation {
  static constexpr Index pitch = PointTile::pitch;

  const ExpectationJob<Real>& job;
  /// [tile_rows, pitch]
  Real* rows;

  INCERTA_HOST_DEVICE void run(Index part) const {
    double* sums = job.sums + part * job.mixture.sum_count();
    PointTile::each(static_cast<int>(job.mixture.sum_count()), [=](int i) { sums[i] = 0; });
    const Index points = job.points.shape[0];
    const Index tiles = ceil_div(points, pitch);
    for (Index tile = part * tiles / job.parts; tile < (part + 1) * tiles / job.parts; ++tile) {
      add_tile(piece_of(points, pitch, tile), sums);
    }
  }

 private:
  INCERTA_HOST_DEVICE void add_tile(Range points, double* sums) const {
    const WhitenedMixture<Real>& mixture = job.mixture;
    const PointTile tile(points.count);
    const int count = static_cast<int>(points.count);
    Real* responsibilities = rows + mixture.dimensions * pitch;
    Real* present = responsibilities + mixture.components * pitch;
    Real* log_density = present + pitch;

    tile.load(job.points, points, mixture.origin, rows);
    tile.each_point([=](int p) { present[p] = p < count ? Real{1} : Real{0}; });
    if (mixture.full) {
      tile.full_scores(mixture, rows, responsibilities);
    } else {
      tile.diagonal_scores(mixture, rows, responsibilities);
    }
    tile.softmax(responsibilities, mixture.components, present, log_density);
    write(points, log_density, responsibilities);
    const Real log_likelihood = tile.sum_of(log_density, present);
    if (PointTile::leads()) sums[0] += log_likelihood;

    if (!job.with_moments) return;
    if (!mixture.full) return tile.diagonal_moments(mixture, rows, responsibilities, sums + 1);
    for (int k = 0; k < mixture.components; ++k) {
      full_moments(tile, k, responsibilities + k * pitch, log_density + pitch,
                   sums + 1 + k * mixture.sums_per_component());
    }
  }

  INCERTA_HOST_DEVICE void write(Range points, const Real* log_density, const Real* responsibilities) const {
    const MixtureOutputs& to = job.outputs;
    if (!to.log_density.given() && !to.responsibilities.given()) return;
    PointTile::each(static_cast<int>(points.count), [&](int p) {
      store_real(to.log_density, log_density[p], points.first + p);
      for (int k = 0; k < job.mixture.components; ++k)
        store_real(to.responsibilities, responsibilities[k * pitch + p], points.first + p, k);
    });
  }

  // One product gives all three kinds of sum: that of the rows r and r d with the rows d.
  INCERTA_HOST_DEVICE void full_moments(const PointTile& tile, int k, const Real* responsibility, Real* workspace,
                                        double* sums) const {
    const int size = job.mixture.dimensions;
    Real* weighted = workspace + size * pitch;
    tile.each_point([=](int p) { weighted[p] = responsibility[p]; });
    for (int j = 0; j < size; ++j) {
      const Real centre = job.mixture.centres[k * size + j];
      const Real* x = rows + j * pitch;
      tile.each_point([=](int p) {
        workspace[j * pitch + p] = x[p] - centre;
        weighted[(j + 1) * pitch + p] = responsibility[p] * (x[p] - centre);
      });
    }
    const Real total = tile.sum_of(responsibility, rows + (size + job.mixture.components) * pitch);
    if (PointTile::leads()) sums[0] += total;
    if (total == 0) return;
    // Only the lower triangle is needed, so the product is taken a band of rows at a time.
    constexpr int band = 12;
    for (int first = 0; first < size; first += band) {
      const int from = first == 0 ? 0 : first + 1;
      const int end = smaller(size, first + band);
      tile.products(weighted + from * pitch, end + 1 - from, workspace, end,
                    [=](int i, int j, Real sum) { sums[1 + (from + i) * size + j] += sum; });
      if (first > 0)
        tile.products(weighted, 1, workspace + first * pitch, end - first,
                      [=](int, int j, Real sum) { sums[1 + first + j] += sum; });
    }
  }
};

/// The number of teams that suits the back end. It does not depend on the thread count.
inline Index most_parts(Cpu /*cpu*/) { return 128; }
inline Index most_parts(Cuda cuda) { return Index{6} * cuda.multiprocessors; }

template <class Real>
void expect(Cpu cpu, const ExpectationJob<Real>& job);
template <class Real>
void expect(Cuda cuda, const ExpectationJob<Real>& job);

/// Per sum: adds the parts into the first.
struct AddParts {
  double* sums;
  Index parts;
  Index count;

  INCERTA_HOST_DEVICE void operator()(Index i) const {
    double sum = 0;
    for (Index part = 0; part < parts; ++part) sum += sums[part * count + i];
    sums[i] = sum;
  }
};

}  // namespace incerta::inline mixture
