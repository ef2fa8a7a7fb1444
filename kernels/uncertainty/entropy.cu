#include "kernels/uncertainty/entropy.hpp"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "incerta/launch.cuh"
#include "kernels/core/cuda/for_each.cuh"
#include "kernels/uncertainty/entropy_rows.cuh"

namespace incerta::inline uncertainty {
namespace {

constexpr int block_threads = 128;
constexpr int widest_team = 256;
// The numbers of classes that a thread may hold in registers. Each has its own kernel.
constexpr int fewest_held = 4;
constexpr int medium_held = 12;
constexpr int most_held = 32;

// Writes a point's result. The pass in float marks the point in `pending` if it must be retried in double.
template <class Real>
__device__ void finish_point(const EntropyJob& job, Index point, Real total, Real aleatoric, bool* pending) {
  const Index item = blockIdx.y * job.points() + point;
  if constexpr (std::is_same_v<Real, float>) {
    pending[item] = !float_suffices(job, total, aleatoric);
  } else if (std::isnan(total + aleatoric)) {
    report_bad_scores(job, job.slices.draws_of(blockIdx.y), point);
    aleatoric = not_a_number;
  }
  write_entropy(job.outputs, item, total, aleatoric);
}

// The pass in float. A team per point and slice; each member keeps `Held` classes and their running means in
// registers, and loads the next draw's, `Width` at a time, while it works on this one.
// Reads each score once and writes 13 bytes a point, so it is bound by memory.
template <class T, Scores Kind, int Width, int Held>
__global__ void __launch_bounds__(widest_team, Held < most_held ? 2 : 1)
    entropy_in_registers(EntropyJob job, PointTeam team, bool* pending) {
  using Pack = Packed<T, Width>;
  const Index point = smaller(team.number(), job.points() - 1);  // Spare teams still join the shuffles.
  const Range draws = job.slices.draws_of(blockIdx.y);
  const int first_class = team.member() * Width;
  const int step = team.size() * Width;
  const int packs = (static_cast<int>(job.classes()) - first_class + step - 1) / step;
  const T* row = elements<T>(job.draws) + job.draws.offset(draws.first, point, first_class);

  Pack next[Held / Width];
#pragma unroll
  for (int i = 0; i < Held; ++i) next[i / Width].at[i % Width] = padding_score<Kind, T>();
  const auto fetch = [&] {
    const T* at = row;
#pragma unroll
    for (int pack = 0; pack < Held / Width; ++pack) {
      if (pack < packs) next[pack] = *reinterpret_cast<const Pack*>(at);
      at += step;
    }
  };
  fetch();

  float mean[Held] = {};
  float aleatoric = 0;
  for (int left = static_cast<int>(draws.count); left > 0; --left) {
    float scores[Held];
    float peak = padding_score<Kind, float>();
#pragma unroll
    for (int i = 0; i < Held; ++i) {
      scores[i] = widen(next[i / Width].at[i % Width]);
      peak = fmaxf(peak, scores[i]);
    }
    if (left > 1) {
      row += job.draws.strides[0];
      fetch();
    }
    if constexpr (Kind == Scores::logits) peak = team.reduce(peak, Greatest{});

    EntropySums<float> row_sums{};
#pragma unroll
    for (float& score : scores) score = add_class<Kind>(row_sums, score, peak);
    row_sums = team.reduce(row_sums);
    const float weight = job.slices.shares != nullptr ? static_cast<float>(job.slices.shares[draws.end() - left]) : 1;
    const float factor = fast_divide(weight, row_sums.sum());
#pragma unroll
    for (int i = 0; i < Held; ++i) mean[i] += scores[i] * factor;
    aleatoric += weight * entropy_of<Kind>(row_sums);
  }

  const float scale = 1 / static_cast<float>(job.slices.weight_sum(blockIdx.y));
  EntropySums<float> of_mean{};
#pragma unroll
  for (float& probability : mean) probability = add_class<Scores::probabilities>(of_mean, probability * scale, 0.0F);
  const float total = entropy_of<Scores::probabilities>(team.reduce(of_mean));
  if (team.number() != point) return;
  if (team.member() == 0) finish_point(job, point, total, aleatoric * scale, pending);
  if (!job.outputs.mean.given()) return;
#pragma unroll
  for (int i = 0; i < Held; ++i) {
    const int c = first_class + i / Width * step + i % Width;
    if (c < job.classes()) store_real(job.outputs.mean, mean[i], blockIdx.y * job.points() + point, c);
  }
}

// Calls `add(row_sums, class)` for this member's classes, and sums over the team. Runs of classes are summed with
// compensation, so the error does not grow with their number.
template <class Real, class Add>
__device__ EntropySums<Real> sum_classes(PointTeam team, Index classes, const Add& add) {
  const Index run = Index{32} << team.log_size;
  Compensated<EntropySums<Real>> sum;
  for (Index first = team.member(); first < classes; first += run) {
    EntropySums<Real> part{};
#pragma unroll 4
    for (Index c = first; c < smaller(first + run, classes); c += team.size()) add(part, c);
    sum.add(part);
  }
  return team.reduce(sum.value);
}

// Adds one row to the team's running `mean`, and returns its entropy.
template <Scores Kind, class T, class Real>
__device__ Real add_row(const T* row, Index stride, Index classes, PointTeam team, Real weight, Real* mean) {
  const auto score = [&](Index c) { return static_cast<Real>(widen(row[c * stride])); };
  Real peak = padding_score<Kind, Real>();
  if constexpr (Kind == Scores::logits) {
#pragma unroll 8
    for (Index c = team.member(); c < classes; c += team.size()) peak = Greatest{}(peak, score(c));
    peak = team.reduce(peak, Greatest{});
  }
  const auto row_sums = sum_classes<Real>(
      team, classes, [&](EntropySums<Real>& part, Index c) { add_class<Kind>(part, score(c), peak); });
  const Real factor = weight / row_sums.sum();
#pragma unroll 4
  for (Index c = team.member(); c < classes; c += team.size()) {
    mean[c] += factor * (Kind == Scores::logits ? fast_exp(score(c) - peak) : score(c));
  }
  return entropy_of<Kind>(row_sums);
}

// The retry in double, and the pass in float for rows that are strided or too long for registers. Teams stride
// over the points and keep their running means in `means`. Each row is read three times, the last two from cache.
template <class T, Scores Kind, class Real>
__global__ void __launch_bounds__(widest_team, 1)
    entropy_in_memory(EntropyJob job, PointTeam team, Real* means, bool* pending) {
  const bool is_retry = std::is_same_v<Real, double> && pending != nullptr;
  const Index teams = Index{gridDim.x} * blockDim.x >> team.log_size;
  const Index classes = job.classes();
  const Range draws = job.slices.draws_of(blockIdx.y);
  Real* mean = means + (blockIdx.y * teams + team.number()) * classes;

  for (Index first = 0; first < job.points(); first += teams) {
    const Index point = smaller(first + team.number(), job.points() - 1);
    const Index item = blockIdx.y * job.points() + point;
    const bool wanted = point == first + team.number() && (!is_retry || pending[item]);
    if (__any_sync(whole_warp, wanted) == 0) continue;

    for (Index c = team.member(); c < classes; c += team.size()) mean[c] = 0;
    Real aleatoric = 0;
    for (Index draw = draws.first; draw < draws.end(); ++draw) {
      const auto weight = static_cast<Real>(job.slices.weight(draw));
      const T* row = elements<T>(job.draws) + job.draws.offset(draw, point, 0);
      aleatoric += weight * add_row<Kind>(row, job.draws.strides[2], classes, team, weight, mean);
    }

    const auto weight_sum = static_cast<Real>(job.slices.weight_sum(blockIdx.y));
    const Real total =
        entropy_of<Scores::probabilities>(sum_classes<Real>(team, classes, [&](EntropySums<Real>& part, Index c) {
          const Real probability = add_class<Scores::probabilities>(part, mean[c] / weight_sum, Real{0});
          if (wanted) store_real(job.outputs.mean, std::isnan(aleatoric) ? aleatoric : probability, item, c);
        }));
    if (wanted && team.member() == 0) finish_point(job, point, total, aleatoric / weight_sum, pending);
  }
}

PointTeam team_for(Index classes, Index held) {
  const auto size = static_cast<unsigned>(std::min<Index>(ceil_div(classes, held), widest_team));
  return {std::countr_zero(std::bit_ceil(size))};
}

unsigned threads_for(PointTeam team) {
  return static_cast<unsigned>(team.size() > warp_lanes ? team.size() : block_threads);
}

// The number of classes a thread holds: the choice that leaves the fewest registers empty.
int held_for(Index classes) {
  if (classes <= fewest_held) return fewest_held;
  const Index room = Index{medium_held} * team_for(classes, medium_held).size();
  return room >= classes && room < Index{most_held} * team_for(classes, most_held).size() ? medium_held : most_held;
}

template <class T, Scores Kind>
void launch_in_registers(Cuda cuda, const EntropyJob& job, bool* pending) {
  const int held = held_for(job.classes());
  auto kernel = held == fewest_held   ? entropy_in_registers<T, Kind, 1, fewest_held>
                : held == medium_held ? entropy_in_registers<T, Kind, 1, medium_held>
                                      : entropy_in_registers<T, Kind, 1, most_held>;
  if (held == most_held && is_packable(job.draws, 4)) kernel = entropy_in_registers<T, Kind, 4, most_held>;
  if (held == medium_held && is_packable(job.draws, 2)) kernel = entropy_in_registers<T, Kind, 2, medium_held>;
  const PointTeam team = team_for(job.classes(), held);
  const unsigned threads = threads_for(team);
  const dim3 blocks(blocks_for(job.points() * team.size(), threads), static_cast<unsigned>(job.slices.count()));
  launch(cuda.stream, {blocks, threads}, kernel, job, team, pending);
}

template <class T, Scores Kind, class Real>
void launch_in_memory(Cuda cuda, const EntropyJob& job, bool* pending) {
  const PointTeam team = team_for(job.classes(), 4);
  const unsigned threads = threads_for(team);
  constexpr Index resident_threads = 1024;  // On each multiprocessor.
  const Index resident = ceil_div(Index{cuda.multiprocessors} * resident_threads / threads, job.slices.count());
  const dim3 blocks(static_cast<unsigned>(std::min(ceil_div(job.points() * team.size(), threads), resident)),
                    static_cast<unsigned>(job.slices.count()));
  Scratch::Frame frame(cuda.scratch);
  Real* means = frame.take<Real>((Index{blocks.x} * blocks.y * threads >> team.log_size) * job.classes());
  launch(cuda.stream, {blocks, threads}, entropy_in_memory<T, Kind, Real>, job, team, means, pending);
}

template <class T, Scores Kind>
void reduce_scores(Cuda cuda, const EntropyJob& job) {
  Scratch::Frame frame(cuda.scratch);
  bool* pending = nullptr;
  if constexpr (!std::is_same_v<T, double>) {
    if (!job.in_double) {
      pending = frame.take<bool>(job.slices.count() * job.points());
      if (job.classes() <= Index{most_held} * widest_team && job.draws.strides[2] == 1) {
        launch_in_registers<T, Kind>(cuda, job, pending);
      } else {
        launch_in_memory<T, Kind, float>(cuda, job, pending);
      }
    }
  }
  launch_in_memory<T, Kind, double>(cuda, job, pending);
}

}  // namespace

void reduce_entropy(Cuda cuda, const EntropyJob& job) {
  with_real_type(job.draws.type, [&]<class T>(T /*type*/) {
    if (job.scores == Scores::logits) return reduce_scores<T, Scores::logits>(cuda, job);
    reduce_scores<T, Scores::probabilities>(cuda, job);
  });
}

Index entropy_points_in_flight(Cuda cuda, Index classes) {
  constexpr Index busy_threads = 512;  // On each multiprocessor.
  return Index{cuda.multiprocessors} * busy_threads / team_for(classes, held_for(classes)).size();
}

}  // namespace incerta::inline uncertainty

namespace incerta {

template void for_each_index(Cuda, Index, const NormalizeSliceWeights&, Index);
template void for_each_index(Cuda, Index, const PlanMerges&, Index);
template void for_each_index(Cuda, Index, const MergeEntropy&, Index);
template void for_each_index(Cuda, Index, const FinishEntropy&, Index);

}  // namespace incerta
