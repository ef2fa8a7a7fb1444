// A point tile is a team (team.hpp) that works on rows of numbers with a column per point, few enough to stay in cache.
// This is the CPU's, included once per target; point_tile.cuh has the GPU's.

#if defined(INCERTA_POINT_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INCERTA_POINT_TILE_INL
#undef INCERTA_POINT_TILE_INL
#else
#define INCERTA_POINT_TILE_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include "kernels/core/cpu/vector_math-inl.hpp"
#include "kernels/core/indexing.hpp"
#include "kernels/core/team.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {

template <class Real>
class PointTile : public SingleThread {
 public:
  /// The distance between rows, and the most points.
  static constexpr Index pitch = most_tile_points;

  /// Operations also cover the columns that round `points` up to whole vectors.
  explicit PointTile(Index points) : columns_(static_cast<int>(round_up(points, n))) {}

  template <class Body>
  void each_point(const Body& body) const {
    each(columns(), body);
  }
  [[nodiscard]] Real sum_of(const Real* row, const Real* weights) const {
    V total = splat<Real>(0);
    for (int p = 0; p < columns_; p += n) total = hn::MulAdd(load(row + p), load(weights + p), total);
    return sum_of_lanes(total);
  }

  /// Exponentiates a row in place. The argument is clamped to what `exp_limit` allows.
  void exp(Real* row) const {
    const V limit = splat(exp_limit<Real>);
    for (int p = 0; p < columns_; p += n) {
      store(exp_in_range(hn::Min(hn::Max(load(row + p), hn::Neg(limit)), limit)), row + p);
    }
  }
  void log(Real* row) const {
    for (int p = 0; p < columns_; p += n) store(hn::Log(Tag<Real>(), load(row + p)), row + p);
  }

  /// Turns each column of scores into probabilities times its `weights`, and gives the logarithm of its sum of
  /// exponentials.
  HWY_NOINLINE void softmax(Real* rows, int count, const Real* weights, Real* log_sums) const {
    int p = 0;
    for (; p + 3 * n <= columns_; p += 3 * n) softmax_of<3>(rows + p, count, weights + p, log_sums + p);
    for (; p < columns_; p += n) softmax_of<1>(rows + p, count, weights + p, log_sums + p);
  }

  /// Calls `take(i, j, product)` with the dot product of each row of `a` and each row of `b`.
  template <class Take>
  void products(const Real* a, int a_rows, const Real* b, int b_rows, const Take& take) const {
    if (a_rows >= b_rows) return tall_products(a, a_rows, b, b_rows, take);
    tall_products(b, b_rows, a, a_rows, [&](int j, int i, Real product) { take(i, j, product); });
  }

 protected:
  using V = Vector<Real>;
  static constexpr int n = lanes<Real>;

  /// Spelled so that the compiler knows that no loop has a remainder.
  [[nodiscard]] int columns() const { return columns_ / n * n; }

 private:
  // Exponentials under e^-50 become 0, since their products would be subnormal, and slow.
  template <int Vectors>
  static HWY_INLINE void softmax_of(Real* HWY_RESTRICT rows, int count, const Real* weights, Real* log_sums) {
    const V negligible = splat<Real>(-50);
    V top[Vectors];
    V total[Vectors];
    for (int v = 0; v < Vectors; ++v) {
      top[v] = load(rows + v * n);
      total[v] = splat<Real>(0);
    }
    for (Real* row = rows + pitch; row < rows + count * pitch; row += pitch) {
      for (int v = 0; v < Vectors; ++v) top[v] = hn::Max(top[v], load(row + v * n));
    }
    for (Real* row = rows; row < rows + count * pitch; row += pitch) {
      V below[Vectors];
      V shares[Vectors];
      for (int v = 0; v < Vectors; ++v) below[v] = load(row + v * n) - top[v];
      exp_of_each(below, shares);
      for (int v = 0; v < Vectors; ++v) {
        shares[v] = hn::IfThenZeroElse(below[v] < negligible, shares[v]);
        total[v] += shares[v];
        store(shares[v], row + v * n);
      }
    }
    for (int v = 0; v < Vectors; ++v) {
      // Adding 0 times the total keeps a NaN, which Highway's logarithm would drop.
      store(hn::MulAdd(total[v], splat<Real>(0), top[v] + hn::Log(Tag<Real>(), total[v])), log_sums + v * n);
      total[v] = load(weights + v * n) / total[v];
    }
    for (Real* row = rows; row < rows + count * pitch; row += pitch) {
      for (int v = 0; v < Vectors; ++v) store(load(row + v * n) * total[v], row + v * n);
    }
  }

  template <int Down, int Across>
  HWY_NOINLINE void tile_of_products(const Real* a, const Real* b, Real (&tile)[3][4]) const {
    V sums[Down][Across];
    for (int i = 0; i < Down * Across; ++i) sums[i / Across][i % Across] = splat<Real>(0);
    for (int p = 0; p < columns_; p += n) {
      V across[Across];
      for (int j = 0; j < Across; ++j) across[j] = load(b + j * pitch + p);
      for (int i = 0; i < Down; ++i) {
        const V down = load(a + i * pitch + p);
        for (int j = 0; j < Across; ++j) sums[i][j] = hn::MulAdd(down, across[j], sums[i][j]);
      }
    }
#pragma GCC unroll 3
    for (int j = 0; j < Across; ++j)
      sum_four(sums[0][j], sums[1 % Down][j], sums[2 % Down][j], sums[3 % Down][j], tile[j]);
  }

  template <int Down, class Take>
  void strip_of_products(const Real* a, int first, const Real* b, int b_rows, const Take& take) const {
    for (int j = 0, across = 0; j < b_rows; j += across) {
      Real tile[3][4];
      across = b_rows - j == 4 ? 2 : smaller(3, b_rows - j);
      if (across == 3) tile_of_products<Down, 3>(a + first * pitch, b + j * pitch, tile);
      if (across == 2) tile_of_products<Down, 2>(a + first * pitch, b + j * pitch, tile);
      if (across == 1) tile_of_products<Down, 1>(a + first * pitch, b + j * pitch, tile);
      for (int column = 0; column < across; ++column) {
        for (int i = 0; i < Down; ++i) take(first + i, j + column, tile[column][i]);
      }
    }
  }

  template <class Take>
  void tall_products(const Real* a, int a_rows, const Real* b, int b_rows, const Take& take) const {
    int i = 0;
    for (; i + 4 <= a_rows; i += 4) strip_of_products<4>(a, i, b, b_rows, take);
    for (; i + 2 <= a_rows; i += 2) strip_of_products<2>(a, i, b, b_rows, take);
    if (i < a_rows) strip_of_products<1>(a, i, b, b_rows, take);
  }

  int columns_;
};

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
