// One exp per logit and one log per row, with each point's running mean kept in cache. Reads each score once from
// memory; the exp bounds it on AVX2.

#include "kernels/uncertainty/entropy.hpp"

#include <algorithm>
#include <bitset>

#include "kernels/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/uncertainty/entropy.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "kernels/uncertainty/entropy_rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {
namespace {

// Up to this many classes, lanes run along the points.
constexpr Index few_classes = 32;
constexpr Index most_block_points = 256;
using PointSet = std::bitset<most_block_points>;

// A task: some neighbouring points in one slice, of which `open` still need a result.
struct Block {
  Index slice;
  Range points;
  PointSet open;
};

// Lanes run along the classes of one point.
template <class Real, Scores Kind>
class AlongClasses {
 public:
  static Index workspace(Index classes) { return 3 * round_up(classes, lanes<Real>) + 4 * longest_slice; }

  AlongClasses(const EntropyJob& job, Real* workspace)
      : job_(job),
        whole_(job.classes() / n * n),
        padded_(round_up(job.classes(), n)),
        mean_(workspace),
        masses_(mean_ + padded_),
        converted_(masses_ + padded_),
        tallies_(converted_ + padded_) {}

  void operator()(Block& block) {
    for (Index i = 0; i < block.points.count; ++i) {
      if (block.open[i]) block.open[i] = !reduce(block.slice, block.points.first + i);
    }
  }

 private:
  using V = Vector<Real>;
  static constexpr Index n = lanes<Real>;

  bool reduce(Index slice, Index point) {
    const Input<3>& scores = job_.draws;
    const Range draws = job_.slices.draws_of(slice);
    std::fill_n(mean_, padded_, Real{0});
    for (Index draw = draws.first; draw < draws.end(); ++draw) {
      const Real* row =
          contiguous_run(scores, scores.offset(draw, point, 0), scores.strides[2], job_.classes(), converted_);
      const Index next = draw + 1 < draws.end() ? scores.offset(draw + 1, point, 0)
                                                : scores.offset(draws.first, std::min(point + 1, job_.points() - 1), 0);
      const Tally<Real> tally = weigh_row(row, row == converted_ ? row : elements<Real>(scores) + next);
      const auto weight = static_cast<Real>(job_.slices.weight(draw));
      add_to_mean(weight / tally.sum());
      keep(draw - draws.first, tally, weight);
    }

    const auto weight_sum = static_cast<Real>(job_.slices.weight_sum(slice));
    auto of_mean = LaneTally<Real, Scores::probabilities>::empty();
    for (Index c = 0; c < padded_; c += n) store(of_mean.add(load(mean_ + c) / splat(weight_sum), V()), mean_ + c);
    const Tally<Real> sums = of_mean.over_lanes();
    of_mean = {splat(sums.major), splat(sums.minor), splat(sums.moment)};
    return settle(job_, slice, point, hn::GetLane(of_mean.entropy()), kept_entropies(draws.count) / weight_sum, mean_,
                  1);
  }

  // Leaves the row's unnormalised probabilities in `masses_`, and meanwhile fetches the next row.
  HWY_INLINE Tally<Real> weigh_row(const Real* HWY_RESTRICT row, const Real* next_row) {
    const V tail = tail_of(row);
    const V peak = Kind == Scores::logits ? peak_of(row, tail) : tail;
    Real* HWY_RESTRICT masses = masses_;
    const Index whole = whole_;
    auto tally = LaneTally<Real, Kind>::empty();
    for (Index c = 0; c < whole; c += n) {
      hwy::Prefetch(next_row + c);
      store(tally.add(load(row + c), peak), masses + c);
    }
    if (padded_ > whole) store(tally.add(tail, peak), masses + whole);
    return tally.over_lanes();
  }

  HWY_INLINE V tail_of(const Real* row) const {
    const V padding = splat(LaneTally<Real, Kind>::padding);
    if (padded_ == whole_) return padding;
    const auto present = hn::FirstN(Tag<Real>(), static_cast<size_t>(job_.classes() - whole_));
#if HWY_MEM_OPS_MIGHT_FAULT
    Real copied[n] = {};
    for (Index c = whole_; c < job_.classes(); ++c) copied[c - whole_] = row[c];
    return hn::IfThenElse(present, load(copied), padding);
#else
    return hn::IfThenElse(present, hn::MaskedLoad(present, Tag<Real>(), row + whole_), padding);
#endif
  }

  HWY_INLINE V peak_of(const Real* row, V tail) const {
    V peaks[4] = {tail, tail, tail, tail};
    Index c = 0;
    for (; c + 4 * n <= whole_; c += 4 * n) {
      for (Index i = 0; i < 4; ++i) peaks[i] = hn::Max(peaks[i], load(row + c + i * n));
    }
    for (; c < whole_; c += n) peaks[0] = hn::Max(peaks[0], load(row + c));
    return hn::MaxOfLanes(Tag<Real>(), hn::Max(hn::Max(peaks[0], peaks[1]), hn::Max(peaks[2], peaks[3])));
  }

  HWY_INLINE void add_to_mean(Real factor) {
    Real* HWY_RESTRICT mean = mean_;
    const Real* HWY_RESTRICT masses = masses_;
    for (Index c = 0, end = padded_; c < end; c += n) {
      store(hn::MulAdd(load(masses + c), splat(factor), load(mean + c)), mean + c);
    }
  }

  // Rows' tallies are kept, so that their logarithms can be taken a vector at a time.
  HWY_INLINE void keep(Index at, const Tally<Real>& tally, Real weight) {
    tallies_[at] = tally.major;
    tallies_[at + longest_slice] = tally.minor;
    tallies_[at + 2 * longest_slice] = tally.moment;
    tallies_[at + 3 * longest_slice] = weight;
  }

  Real kept_entropies(Index count) {
    for (Index at = count; at % n != 0; ++at) keep(at, {1, 0, 0}, 0);
    V sum = splat<Real>(0);
    for (const Real* kept = tallies_; kept < tallies_ + count; kept += n) {
      const LaneTally<Real, Kind> tally{load(kept), load(kept + longest_slice), load(kept + 2 * longest_slice)};
      sum = hn::MulAdd(tally.entropy(), load(kept + 3 * longest_slice), sum);
    }
    return sum_of_lanes(sum);
  }

  const EntropyJob& job_;
  Index whole_;
  Index padded_;
  Real* mean_;
  Real* masses_;
  Real* converted_;
  Real* tallies_;
};

// Lanes run along the points, so short rows waste none. A strip is one vector of points, stored [classes, lanes].
template <class Real, Scores Kind>
class AlongPoints {
 public:
  static Index workspace(Index classes) { return most_block_points * (2 * classes + 1); }

  AlongPoints(const EntropyJob& job, Real* workspace)
      : job_(job),
        classes_(job.classes()),
        means_(workspace),
        strips_(means_ + most_block_points * classes_),
        entropies_(strips_ + most_block_points * classes_) {}

  void operator()(Block& block) {
    // Only open points take lanes, so a second look at a few of them is cheap.
    Index count = 0;
    for (Index i = 0; i < block.points.count; ++i) {
      if (block.open[i]) points_[count++] = i;
    }
    const Index padded = round_up(count, n);
    std::fill(points_ + count, points_ + padded, points_[count - 1]);
    std::fill_n(means_, padded * classes_, Real{0});
    std::fill_n(entropies_, padded, Real{0});

    const Range draws = job_.slices.draws_of(block.slice);
    for (Index draw = draws.first; draw < draws.end(); ++draw) {
      transpose(job_.draws.offset(draw, block.points.first, 0), padded);
      add_draw(padded, splat(static_cast<Real>(job_.slices.weight(draw))), next_rows(block, draw));
    }
    for (Index strip = 0; strip < count; strip += n) finish_strip(block, strip, std::min(n, count - strip));
  }

 private:
  using V = Vector<Real>;
  static constexpr Index n = lanes<Real>;

  void transpose(Index first, Index count) {
    const Input<3>& scores = job_.draws;
    const Index point_stride = scores.strides[1];
    const Index class_stride = scores.strides[2];
    with_real_type(scores.type, [&]<class T>(T /*type*/) HWY_ATTR {
      for (Index strip = 0; strip < count; strip += n) {
        const T* rows[n];
        for (Index i = 0; i < n; ++i) rows[i] = elements<T>(scores) + first + points_[strip + i] * point_stride;
        Real* HWY_RESTRICT to = strips_ + strip * classes_;
        if constexpr (std::is_same_v<T, float> && std::is_same_v<Real, float> && n >= 4) {
          if (class_stride == 1 && classes_ >= 4) {
            // The last four columns may overlap the ones before.
            for (Index c = 0; c + 4 < classes_; c += 4) transpose_four_columns(rows, c, to + c * n);
            transpose_four_columns(rows, classes_ - 4, to + (classes_ - 4) * n);
            continue;
          }
        }
        for (Index c = 0; c < classes_; ++c) {
          for (Index i = 0; i < n; ++i) to[c * n + i] = static_cast<Real>(widen(rows[i][c * class_stride]));
        }
      }
    });
  }

  // Where the next draw's part of the block starts, if it is contiguous and so worth fetching ahead.
  [[nodiscard]] const Real* next_rows(const Block& block, Index draw) const {
    const Input<3>& scores = job_.draws;
    const bool worthwhile = scores.type == type_of<Real>() && scores.strides[1] == classes_ &&
                            draw + 1 < scores.shape[0] && block.points.count % n == 0;
    return worthwhile ? elements<Real>(scores) + scores.offset(draw + 1, block.points.first, 0) : means_;
  }

  void add_draw(Index count, V weight, const Real* next_rows) {
    const Index size = classes_ * n;
    for (Index strip = 0; strip < count; strip += n) {
      Real* HWY_RESTRICT scores = strips_ + strip * classes_;
      Real* HWY_RESTRICT mean = means_ + strip * classes_;
      V peak = load(scores);
      if constexpr (Kind == Scores::logits) {
        for (Index at = n; at < size; at += n) peak = hn::Max(peak, load(scores + at));
      }
      auto tally = LaneTally<Real, Kind>::empty();
      for (Index at = 0; at < size; at += n) {
        hwy::Prefetch(next_rows + strip * classes_ + at);
        store(tally.add(load(scores + at), peak), scores + at);
      }
      const V factor = weight / tally.sum();
      for (Index at = 0; at < size; at += n) store(hn::MulAdd(load(scores + at), factor, load(mean + at)), mean + at);
      store(hn::MulAdd(tally.entropy(), weight, load(entropies_ + strip)), entropies_ + strip);
    }
  }

  void finish_strip(Block& block, Index strip, Index count) {
    const auto weight_sum = static_cast<Real>(job_.slices.weight_sum(block.slice));
    Real* mean = means_ + strip * classes_;
    auto tally = LaneTally<Real, Scores::probabilities>::empty();
    for (Index at = 0; at < classes_ * n; at += n)
      store(tally.add(load(mean + at) / splat(weight_sum), V()), mean + at);
    Real totals[n];
    store(tally.entropy(), totals);
    for (Index i = 0; i < count; ++i) {
      const Index point = points_[strip + i];
      block.open[point] = !settle(job_, block.slice, block.points.first + point, totals[i],
                                  entropies_[strip + i] / weight_sum, mean + i, n);
    }
  }

  const EntropyJob& job_;
  Index classes_;
  Real* means_;
  Real* strips_;
  Real* entropies_;
  Index points_[most_block_points] = {};
};

template <template <class, Scores> class Pass, Scores Kind>
void reduce_blocks(Cpu cpu, const EntropyJob& job, Index block_points) {
  const Index blocks = ceil_div(job.points(), block_points);
  const Index tasks = blocks * job.slices.count();
  const Index room = round_up(
      std::max(Pass<double, Kind>::workspace(job.classes()) * 8, Pass<float, Kind>::workspace(job.classes()) * 4), 64);
  Scratch::Frame frame(cpu.scratch);
  auto* workspaces = frame.take<std::byte>(room * cpu.threads);
  parallel_for(cpu, tasks, [&](Index task, int worker) HWY_ATTR {
    Block block{task / blocks, piece_of(job.points(), block_points, task % blocks), PointSet().set()};
    block.open >>= most_block_points - block.points.count;
    std::byte* workspace = workspaces + worker * room;
    if (!job.in_double) Pass<float, Kind>(job, reinterpret_cast<float*>(workspace))(block);
    if (block.open.any()) Pass<double, Kind>(job, reinterpret_cast<double*>(workspace))(block);
  });
}

template <Scores Kind>
void reduce_scores(Cpu cpu, const EntropyJob& job) {
  if (job.classes() <= few_classes && 4 * job.points() >= job.classes()) {
    // The block's scores and means stay in the first-level cache.
    return reduce_blocks<AlongPoints, Kind>(cpu, job, std::min(most_block_points, 2048 / job.classes() / 16 * 16));
  }
  const Index scores_per_point = job.slices.length * job.classes();
  reduce_blocks<AlongClasses, Kind>(cpu, job, std::clamp<Index>((1 << 18) / scores_per_point, 1, most_block_points));
}

}  // namespace

void reduce_entropy(Cpu cpu, const EntropyJob& job) {
  if (job.scores == Scores::logits) return reduce_scores<Scores::logits>(cpu, job);
  reduce_scores<Scores::probabilities>(cpu, job);
}

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta {

HWY_EXPORT(reduce_entropy);
void reduce_entropy(Cpu cpu, const EntropyJob& job) { HWY_DYNAMIC_DISPATCH(reduce_entropy)(cpu, job); }

Index entropy_points_in_flight(Cpu /*cpu*/, Index classes) { return std::max<Index>(32, (1 << 17) / classes); }

}  // namespace incerta
#endif
