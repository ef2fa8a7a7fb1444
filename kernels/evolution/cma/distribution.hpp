#pragma once

// Active CMA-ES (Hansen 2016; Jastrebski and Arnold 2006), with the learning rates of Akimoto and Hansen (2020).
//
// A sample is mean + spans * (z U), for a row z of standard normals and an upper triangle U, which holds the step size
// too. Everything is learnt in terms of z, and U is updated by multiplication, so no eigenvalues are needed and an
// ill-conditioned covariance is never formed. Each z is drawn again for the update, and so is not stored.

#include "kernels/core/backend.hpp"
#include "kernels/evolution/genome.hpp"
#include "kernels/evolution/statistics.hpp"

namespace incerta::inline evolution {

/// Samples are ranked among at most this many, so that a large population needs no sort.
inline constexpr int cma_group_rows = 256;
/// The samples whose normals a team holds at once.
inline constexpr int cma_tile_rows = 16;

/// A generation's genomes, whose genes are floats, doubles or integers.
struct NumericGenomes {
  void* genes;
  bool are_doubles;
  bool are_integers;

  template <class Body>
  INCERTA_HOST_DEVICE void visit(const Body& body) const {
    if (are_doubles) return body(static_cast<double*>(genes));
    if (are_integers) return body(static_cast<std::int32_t*>(genes));
    return body(static_cast<float*>(genes));
  }
};

/// How a run is going. Checkpoints store it.
struct CmaStatus {
  Index updates;
  /// The best key and the best median key of the run, and the updates since either rose.
  FitnessKey best;
  FitnessKey best_median;
  Index stalled;
  /// The updates in a row whose better half had settled, without a gain on the best before them.
  Index settled;
  FitnessKey best_when_moving;
  /// The updates that had an infeasible sample.
  Index constrained;
  /// The last update's best score less its median.
  double spread;
  Index has_ended;
};

/// The distribution, in rows of `pitch()` doubles. Checkpoints store them.
struct CmaDistribution {
  int genes;
  /// With a diagonal covariance, U and each matrix like it are one row.
  bool is_diagonal;
  double* rows;

  static constexpr int widest_vector = 8;
  /// Has room for one more column than the genes. Spare columns hold 0 in U.
  [[nodiscard]] INCERTA_HOST_DEVICE int pitch() const { return static_cast<int>(round_up(genes + 1, widest_vector)); }
  [[nodiscard]] INCERTA_HOST_DEVICE int matrix_rows() const { return is_diagonal ? 1 : genes; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index size() const { return Index{pitch()} * (6 + 2 * matrix_rows()); }

  /// On each gene's scale, the mean and the width of the bounds.
  [[nodiscard]] INCERTA_HOST_DEVICE double* mean() const { return row(0); }
  [[nodiscard]] INCERTA_HOST_DEVICE double* spans() const { return row(1); }
  /// The evolution paths for the step size and for the covariance.
  [[nodiscard]] INCERTA_HOST_DEVICE double* step_path() const { return row(2); }
  [[nodiscard]] INCERTA_HOST_DEVICE double* shape_path() const { return row(3); }
  /// The standard deviations by which each gene of the mean may lie outside its bounds.
  [[nodiscard]] INCERTA_HOST_DEVICE double* margins() const { return row(4); }
  /// The sums: the weighted mean of z, and then a matrix, the change of z's covariance that U has yet to take up.
  [[nodiscard]] INCERTA_HOST_DEVICE double* sums() const { return row(5); }
  [[nodiscard]] INCERTA_HOST_DEVICE Index sums_size() const { return Index{pitch()} * (1 + matrix_rows()); }
  [[nodiscard]] INCERTA_HOST_DEVICE double* change() const { return row(6); }
  [[nodiscard]] INCERTA_HOST_DEVICE double* factor() const { return row(6 + matrix_rows()); }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE double* row(Index index) const { return rows + index * pitch(); }
};

/// What the three steps of CMA-ES share. A team here is as in team.hpp, and can also:
///   each_cell(rows, columns, body)                     call body(i, j)
///   draw_normals(seed, counter, rows, pitch, to)       fill rows, each from the stream after the last
///   add_product(rows, depth, a, b, first, pitch, c)    c[i, first:] += the sum over k of a(i, k) b[k, first:]
///   each_squared_length(rows, columns, pitch, z, body) call body(i, the sum of the squares in row i)
///   fittest(rows, keys)                                give every member the best of some individuals
struct CmaBatch {
  CmaDistribution distribution;
  CmaStatus* status;
  GeneBounds bounds;
  std::uint64_t seed;
  std::uint32_t generation;
  Range rows;
  Individuals individuals;
  NumericGenomes genomes;

  template <class Team>
  INCERTA_HOST_DEVICE void draw_normals(Team team, Range tile, double* z) const {
    team.draw_normals(seed, {0, static_cast<std::uint32_t>(tile.first), generation, cma_sample_stream},
                      static_cast<int>(tile.count), distribution.pitch(), z);
    team.sync();
  }
};

}  // namespace incerta::inline evolution
