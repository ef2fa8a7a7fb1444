// A thread takes a tile of samples, or some groups of them. Products keep four rows of sums in registers. Drawing the
// normals bounds a few genes or a diagonal covariance, and the multiply-add units bound the rest.

#include "kernels/evolution/cma/sampling.hpp"
#include "kernels/evolution/cma/update.hpp"

#include "kernels/core/reduce.hpp"
#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/evolution/cma/cma.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "kernels/core/cpu/philox-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline evolution {
namespace {

// Box and Muller's transform, of each even word and the odd one after it. The cosine gives the first normal, and a
// quarter turn later the second.
HWY_NOINLINE void to_normals(const std::uint32_t* words, Index count, double* to) {
  constexpr float two_pi = 6.2831853F;
  constexpr Index at_once = 4 * lanes<float>;
  for (Index first = 0; first < count; first += at_once) {
    HWY_ALIGN float radii[at_once];
    HWY_ALIGN float turns[at_once];
    SingleThread::each(at_once / 2, [&](int i) HWY_ATTR {
      const auto unit = [&](int word) HWY_ATTR {
        return (static_cast<float>(static_cast<std::int32_t>(words[first + word] >> 1)) + 0.5F) * 0x1p-31F;
      };
      radii[i] = unit(2 * i);
      turns[i] = unit(2 * i + 1);
    });
    HWY_ALIGN float normals[2][at_once / 2];
    for (Index i = 0; i < at_once / 2; i += lanes<float>) {
      const auto radius = hn::Sqrt(splat(-2.0F) * hn::Log(Tag<float>(), load(radii + i)));
      const auto angle = splat(two_pi) * load(turns + i);
      store(radius * hn::Cos(Tag<float>(), angle), normals[0] + i);
      store(radius * hn::Sin(Tag<float>(), angle), normals[1] + i);
    }
    SingleThread::each(static_cast<int>(smaller(at_once, count - first) / 2), [&](int i) HWY_ATTR {
      to[first + 2 * i] = normals[0][i];
      to[first + 2 * i + 1] = normals[1][i];
    });
  }
}

struct CmaThread : SingleThread {
  /// Room for a tile's random bits, as `blocks_for_tile` says.
  PhiloxBlock* blocks;

  static Index blocks_for_tile(int pitch) { return cma_tile_rows * pitch / 4 + philox_group + lanes<float>; }

  template <class Body>
  static void each_cell(int rows, int columns, const Body& body) {
    for (int i = 0; i < rows; ++i) each(columns, [=](int j) HWY_ATTR { body(i, j); });
  }

  void draw_normals(std::uint64_t seed, PhiloxBlock counter, int rows, int pitch, double* to) const {
    philox_streams(seed, counter, rows, pitch / 4, blocks);
    to_normals(reinterpret_cast<const std::uint32_t*>(blocks), Index{rows} * pitch, to);
  }

  template <class Body>
  static void each_squared_length(int rows, int columns, int pitch, const double* z, const Body& body) {
    for (int i = 0; i < rows; ++i, z += pitch) body(i, sum(columns, [=](int j) HWY_ATTR { return z[j] * z[j]; }));
  }

  static Candidate fittest(Range rows, const FitnessKey* keys) {
    Candidate best{keys[rows.first], rows.first};
    for (Index row = rows.first; row < rows.end(); ++row) best = best + Candidate{keys[row], row};
    return best;
  }

  template <class Left>
  static void add_product(int rows, int depth, const Left& a, const double* b, int first, int pitch, double* c) {
    constexpr int block_rows = 4;
    int i = 0;
    for (; i + block_rows <= rows; i += block_rows) add_rows<block_rows>(i, depth, a, b, first, pitch, c);
    for (; i < rows; ++i) add_rows<1>(i, depth, a, b, first, pitch, c);
  }

 private:
  template <int Rows, class Left>
  static void add_rows(int row, int depth, const Left& a, const double* b, int first, int pitch, double* c) {
    constexpr int width = lanes<double>;
    int j = first / width * width;
    for (; j + 2 * width <= pitch; j += 2 * width) add_block<Rows, 2>(row, depth, a, b + j, pitch, c + j);
    if (j < pitch) add_block<Rows, 1>(row, depth, a, b + j, pitch, c + j);
  }

  template <int Rows, int Vectors, class Left>
  static void add_block(int row, int depth, const Left& a, const double* b, Index pitch, double* c) {
    Vector<double> sums[Rows][Vectors];
    for (int i = 0; i < Rows; ++i) {
      for (int j = 0; j < Vectors; ++j) sums[i][j] = load(c + (row + i) * pitch + j * lanes<double>);
    }
    for (int k = 0; k < depth; ++k, b += pitch) {
      for (int i = 0; i < Rows; ++i) {
        const auto left = splat(a(row + i, k));
        for (int j = 0; j < Vectors; ++j) sums[i][j] = hn::MulAdd(left, load(b + j * lanes<double>), sums[i][j]);
      }
    }
    for (int i = 0; i < Rows; ++i) {
      for (int j = 0; j < Vectors; ++j) store(sums[i][j], c + (row + i) * pitch + j * lanes<double>);
    }
  }
};

// Calls `body(thread, task, memory)` for each task, with `doubles` of memory for the thread.
template <class Body>
void for_each_task(Cpu cpu, const CmaDistribution& distribution, Index tasks, Index doubles, const Body& body) {
  const Index blocks = CmaThread::blocks_for_tile(distribution.pitch());
  Scratch::Frame frame(cpu.scratch);
  auto* bits = frame.take<PhiloxBlock>(workers_for(cpu, tasks) * blocks);
  auto* memory = frame.take<double>(workers_for(cpu, tasks) * doubles);
  parallel_for(
      cpu, tasks,
      [&](Index task, int worker) HWY_ATTR {
        body(CmaThread{{}, bits + worker * blocks}, task, memory + worker * doubles);
      },
      Runs::alike);
}

HWY_NOINLINE INCERTA_FLATTEN void sample_tile(const CmaSampling& job, CmaThread thread, Index tile, double* memory) {
  job(thread, tile, memory);
}
HWY_NOINLINE INCERTA_FLATTEN void sum_groups(const CmaUpdate& job, CmaThread thread, int first, int step,
                                             double* memory) {
  job.sum_groups(thread, first, step, memory);
}
HWY_NOINLINE INCERTA_FLATTEN void finish_update(const CmaUpdate& job, double* memory) {
  job.finish(CmaThread{}, memory);
}

}  // namespace

void start_cma(const CmaStart& job) { job(CmaThread{}); }

void sample_cma(Cpu cpu, const CmaSampling& job) {
  for_each_task(cpu, job.distribution, job.tiles(), job.team_memory(),
                [&](CmaThread thread, Index tile, double* memory) HWY_ATTR { sample_tile(job, thread, tile, memory); });
}

// The parts do not depend on the threads, and so neither does the order of the sums.
void update_cma(Cpu cpu, const CmaUpdate& job) {
  constexpr int most_parts = 32;
  const int parts = smaller(job.rates.groups, most_parts);
  Scratch::Frame frame(cpu.scratch);
  auto* memory = frame.take<double>(parts * job.team_memory());
  for_each_task(cpu, job.distribution, parts, 0, [&](CmaThread thread, Index part, double* /*own*/) HWY_ATTR {
    sum_groups(job, thread, static_cast<int>(part), parts, memory + part * job.team_memory());
  });
  double* sums = job.distribution.sums();
  for (int part = 0; part < parts; ++part) {
    const double* own = memory + part * job.team_memory();
    SingleThread::each(static_cast<int>(job.distribution.sums_size()), [=](int i) HWY_ATTR { sums[i] += own[i]; });
  }
  finish_update(job, memory);
}

}  // namespace incerta::HWY_NAMESPACE::inline evolution
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline evolution {

HWY_EXPORT(start_cma);
HWY_EXPORT(sample_cma);
HWY_EXPORT(update_cma);

void run_cma(Cpu /*cpu*/, const CmaStart& job) { HWY_DYNAMIC_DISPATCH(start_cma)(job); }
void run_cma(Cpu cpu, const CmaSampling& job) { HWY_DYNAMIC_DISPATCH(sample_cma)(cpu, job); }
void run_cma(Cpu cpu, const CmaUpdate& job) { HWY_DYNAMIC_DISPATCH(update_cma)(cpu, job); }

}  // namespace incerta::inline evolution
#endif
