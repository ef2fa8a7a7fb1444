// Lanes run along the points of a tile, which stays in cache from its scores to its moments. Each point is read once,
// and the arithmetic bounds it: with diagonal covariances, six operations a point, component and dimension.

#include "kernels/mixture/expectation.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mixture/expectation.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/cpu/point_tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline mixture {
namespace {

template <class Real>
class MixtureTile : public PointTile<Real> {
 public:
  using PointTile<Real>::PointTile;
  using PointTile<Real>::pitch;

  // Spare columns repeat the last point.
  HWY_NOINLINE void load(const Input<2>& points, Range range, const Real* origin, Real* rows) const {
    const Index size = points.shape[1];
    Index done = 0;
    if constexpr (std::is_same_v<Real, float> && n >= 4) {
      if (points.type == Type::float32 && points.strides[1] == 1) done = transpose(points, range, origin, rows);
    }
    with_real_type(points.type, [&]<class T>(T /*type*/) HWY_ATTR {
      for (int p = 0; p < this->columns() && done < size; ++p) {
        const T* point = elements<T>(points) + (range.first + smaller<Index>(p, range.count - 1)) * points.strides[0];
        for (Index j = done; j < size; ++j)
          rows[j * pitch + p] = static_cast<Real>(widen(point[j * points.strides[1]]) - origin[j]);
      }
    });
  }

  HWY_NOINLINE void diagonal_scores(const WhitenedMixture<Real>& mixture, const Real* rows, Real* scores) const {
    for (int k = 0; k < mixture.components; ++k) {
      in_panels([&]<int Vectors>(int p) HWY_ATTR {
        V sums[Vectors];
        for (V& sum : sums) sum = splat(mixture.constants[k]);
        for (int j = 0; j < mixture.dimensions; ++j) {
          const V scale = splat(mixture.whitenings[k * mixture.dimensions + j]);
          const V centre = splat(mixture.whitened[k * mixture.dimensions + j]);
          for (int v = 0; v < Vectors; ++v) {
            const V distance = hn::MulSub(vector_at(rows + j * pitch + p + v * n), scale, centre);
            sums[v] = hn::NegMulAdd(distance, distance, sums[v]);
          }
        }
        for (int v = 0; v < Vectors; ++v) store(sums[v], scores + k * pitch + p + v * n);
      });
    }
  }

  HWY_NOINLINE void full_scores(const WhitenedMixture<Real>& mixture, const Real* rows, Real* scores) const {
    const int size = mixture.dimensions;
    for (int k = 0; k < mixture.components; ++k) {
      Real* score = scores + k * pitch;
      this->each_point([&](int p) { score[p] = mixture.constants[k]; });
      for (int j = 0; j < size; ++j) {
        const Real* whitening = mixture.whitenings + (Index{k} * size + j) * size;
        in_panels([&]<int Vectors>(int p) HWY_ATTR {
          V distances[Vectors];
          for (V& distance : distances) distance = splat(-mixture.whitened[k * size + j]);
          for (int i = 0; i <= j; ++i) {
            const V factor = splat(whitening[i]);
            for (int v = 0; v < Vectors; ++v)
              distances[v] = hn::MulAdd(vector_at(rows + i * pitch + p + v * n), factor, distances[v]);
          }
          for (int v = 0; v < Vectors; ++v) {
            store(hn::NegMulAdd(distances[v], distances[v], vector_at(score + p + v * n)), score + p + v * n);
          }
        });
      }
    }
  }

  HWY_NOINLINE void diagonal_moments(const WhitenedMixture<Real>& mixture, const Real* rows,
                                     const Real* responsibilities, double* sums) const {
    const int size = mixture.dimensions;
    const Real* present = responsibilities + mixture.components * pitch;
    for (int k = 0; k < mixture.components; ++k, responsibilities += pitch, sums += mixture.sums_per_component()) {
      const Real total = this->sum_of(responsibilities, present);
      sums[0] += total;
      if (total == 0) continue;
      const Real* centre = mixture.centres + k * size;
      int j = 0;
      for (; j + 4 <= size; j += 4) add_moments<4>(rows + j * pitch, centre + j, responsibilities, sums + 1 + j, size);
      for (; j < size; ++j) add_moments<1>(rows + j * pitch, centre + j, responsibilities, sums + 1 + j, size);
    }
  }

 private:
  using V = Vector<Real>;
  static constexpr int n = lanes<Real>;

  static HWY_INLINE V vector_at(const Real* from) { return HWY_NAMESPACE::load(from); }

  // Ten vectors are enough independent sums, and leave room for the operands in sixteen registers.
  template <class Body>
  HWY_INLINE void in_panels(const Body& body) const {
    constexpr int wide = pitch % (10 * n) == 0 ? 10 : 5;
    int p = 0;
    for (; p + wide * n <= this->columns(); p += wide * n) body.template operator()<wide>(p);
    for (; p < this->columns(); p += n) body.template operator()<1>(p);
  }

  // Loads float points four dimensions at a time, and returns the number of dimensions that it loaded.
  HWY_INLINE Index transpose(const Input<2>& points, Range range, const Real* origin, Real* rows) const {
    const Index size = points.shape[1] / 4 * 4;
    for (int p = 0; p < this->columns(); p += n) {
      const Real* from[n];
      for (int i = 0; i < n; ++i)
        from[i] = elements<Real>(points) + (range.first + smaller<Index>(p + i, range.count - 1)) * points.strides[0];
      for (Index j = 0; j < size; j += 4) {
        Real four[4 * n];
        transpose_block([&](Index i) { return from[i] + j; }, four, n);
        for (Index i = 0; i < 4; ++i) store(vector_at(four + i * n) - splat(origin[j + i]), rows + (j + i) * pitch + p);
      }
    }
    return size;
  }

  template <int Count>
  HWY_INLINE void add_moments(const Real* rows, const Real* centre, const Real* responsibilities, double* sums,
                              int size) const {
    V centres[Count];
    V first[Count];
    V second[Count];
    for (int j = 0; j < Count; ++j) {
      centres[j] = splat(centre[j]);
      first[j] = splat<Real>(0);
      second[j] = splat<Real>(0);
    }
    for (int p = 0; p < this->columns(); p += n) {
      const V responsibility = vector_at(responsibilities + p);
      for (int j = 0; j < Count; ++j) {
        const V distance = centres[j] - vector_at(rows + j * pitch + p);
        const V weighted = responsibility * distance;
        first[j] -= weighted;
        second[j] = hn::MulAdd(weighted, distance, second[j]);
      }
    }
    Real totals[2][4];
    sum_four(first[0], first[1 % Count], first[2 % Count], first[3 % Count], totals[0]);
    sum_four(second[0], second[1 % Count], second[2 % Count], second[3 % Count], totals[1]);
    for (int j = 0; j < Count; ++j) sums[j] += totals[0][j];
    for (int j = 0; j < Count; ++j) sums[size + j] += totals[1][j];
  }
};

}  // namespace

INCERTA_FLATTEN void expect_floats(const ExpectationJob<float>& job, Index part, float* rows) {
  Expectation<float, MixtureTile<float>>{job, rows}.run(part);
}
INCERTA_FLATTEN void expect_doubles(const ExpectationJob<double>& job, Index part, double* rows) {
  Expectation<double, MixtureTile<double>>{job, rows}.run(part);
}

}  // namespace incerta::HWY_NAMESPACE::inline mixture
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline mixture {

HWY_EXPORT(expect_floats);
HWY_EXPORT(expect_doubles);

template <class Real>
void expect(Cpu cpu, const ExpectationJob<Real>& job) {
  const Index workspace_size = job.mixture.tile_rows() * most_tile_points;
  Scratch::Frame frame(cpu.scratch);
  auto* rows = frame.take<Real>(workspace_size * workers_for(cpu, job.parts));
  parallel_for(cpu, job.parts, [&](Index part, int worker) {
    if constexpr (std::is_same_v<Real, float>) {
      HWY_DYNAMIC_DISPATCH(expect_floats)(job, part, rows + worker * workspace_size);
    } else {
      HWY_DYNAMIC_DISPATCH(expect_doubles)(job, part, rows + worker * workspace_size);
    }
  });
}

template void expect(Cpu, const ExpectationJob<float>&);
template void expect(Cpu, const ExpectationJob<double>&);

}  // namespace incerta::inline mixture
#endif
