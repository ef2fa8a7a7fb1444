// One exp per logit and one log per row, with each point's running mean kept in cache. Reads each score once from
// memory; the exp bounds it on AVX2.

#include "kernels/uncertainty/entropy.hpp"

#include <algorithm>
#include <bitset>

#include "kernels/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/uncertainty/entropy.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/uncertainty/entropy_rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline uncertainty {
namespace {

// Up to this many classes, lanes run along the points.
constexpr Index few_classes = 96;
constexpr Index most_block_points = 256;
constexpr Index most_block_scores = 2048;
using PointSet = std::bitset<most_block_points>;

// A task: some neighbouring points in one slice, of which `pending` still need a result. Where points are few, their
// numbers run on into later slices of the same length.
struct Block {
  Index slice;
  Range points;
  PointSet pending;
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
        kept_sums_(converted_ + padded_) {}

  void operator()(Block& block) {
    for (Index i = 0; i < block.points.count; ++i) {
      if (block.pending[i]) block.pending[i] = !reduce(block.slice, block.points.first + i);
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
      const EntropySums<Real> row_sums = compute_masses(row, row == converted_ ? row : elements<Real>(scores) + next);
      const auto weight = static_cast<Real>(job_.slices.weight(draw));
      add_scaled(masses_, padded_, splat(weight / row_sums.sum()), mean_);
      keep(draw - draws.first, row_sums, weight);
    }

    const auto weight_sum = static_cast<Real>(job_.slices.weight_sum(slice));
    const EntropySums<Real> sums = sums_of_mean(mean_, padded_, weight_sum).over_lanes();
    const LaneSums<Real, Scores::probabilities> of_mean{splat(sums.major), splat(sums.minor), splat(sums.moment)};
    return finish_point(job_, slice, point, hn::GetLane(of_mean.entropy()), kept_entropies(draws.count) / weight_sum,
                        mean_, 1);
  }

  // Leaves the row's unnormalised probabilities in `masses_`, and meanwhile fetches the next row.
  HWY_INLINE EntropySums<Real> compute_masses(const Real* row, const Real* next_row) {
    const Index whole = whole_;
    Real* tail = masses_ + whole;
    if (padded_ > whole) store(tail_of(row), tail);
    Extremes<Real> extremes{};
    if constexpr (Kind == Scores::logits) {
      extremes = Extremes<Real>::of(row, whole, splat(row[0]));
      extremes.peak = hn::MaxOfLanes(Tag<Real>(), padded_ > whole ? hn::Max(extremes.peak, load(tail)) : extremes.peak);
    }
    auto row_sums = compensated_sums<Real>(whole, [&](Range run) HWY_ATTR {
      auto part = LaneSums<Real, Kind>::empty();
      part.add(row + run.first, run.count, extremes, masses_ + run.first, next_row + run.first);
      return part;
    });
    if (padded_ > whole) row_sums.add(tail, n, {splat(row_sums.padding), extremes.peak}, tail, next_row + whole);
    if (Kind == Scores::logits && sum_of_lanes(row_sums.major) < row_sums.confident_sum) {
      const V moment = row_sums.moment;
      row_sums = compensated_sums<Real>(padded_, [&](Range run) HWY_ATTR {
        auto part = LaneSums<Real, Kind>::empty();
        part.add_masses(masses_ + run.first, run.count);
        return part;
      });
      row_sums.moment = moment;
    }
    return row_sums.over_lanes();
  }

  // The classes after the last whole vector, padded.
  HWY_INLINE V tail_of(const Real* row) const {
    const auto present = hn::FirstN(Tag<Real>(), static_cast<size_t>(job_.classes() - whole_));
#if HWY_MEM_OPS_MIGHT_FAULT
    Real copied[n] = {};
    for (Index c = whole_; c < job_.classes(); ++c) copied[c - whole_] = row[c];
    const V scores = load(copied);
#else
    const V scores = hn::MaskedLoad(present, Tag<Real>(), row + whole_);
#endif
    return hn::IfThenElse(present, scores, splat(LaneSums<Real, Kind>::padding));
  }

  // The rows' sums are kept, so that their logarithms can be taken a vector at a time.
  HWY_INLINE void keep(Index at, const EntropySums<Real>& row_sums, Real weight) {
    kept_sums_[at] = row_sums.major;
    kept_sums_[at + longest_slice] = row_sums.minor;
    kept_sums_[at + 2 * longest_slice] = row_sums.moment;
    kept_sums_[at + 3 * longest_slice] = weight;
  }

  Real kept_entropies(Index count) {
    for (Index at = count; at % n != 0; ++at) keep(at, {1, 0, 0}, 0);
    V sum = splat<Real>(0);
    for (const Real* kept = kept_sums_; kept < kept_sums_ + count; kept += n) {
      const LaneSums<Real, Kind> row_sums{load(kept), load(kept + longest_slice), load(kept + 2 * longest_slice)};
      sum = hn::MulAdd(row_sums.entropy(), load(kept + 3 * longest_slice), sum);
    }
    return sum_of_lanes(sum);
  }

  const EntropyJob& job_;
  Index whole_;
  Index padded_;
  Real* mean_;
  Real* masses_;
  Real* converted_;
  Real* kept_sums_;
};

// Lanes run along the points, so short rows waste none. A strip is one vector of points, stored [classes, lanes].
template <class Real, Scores Kind>
class AlongPoints {
 public:
  static constexpr Index room = 2 * (most_block_scores + most_block_points);

  AlongPoints(const EntropyJob& job, Real* workspace)
      : job_(job),
        classes_(job.classes()),
        means_(workspace),
        strips_(means_ + most_block_scores),
        entropies_(strips_ + most_block_scores),
        excesses_(entropies_ + most_block_points) {}

  void operator()(Block& block) {
    // Only pending points take lanes, so retrying a few of them in double is cheap.
    Index count = 0;
    for (Index i = 0; i < block.points.count; ++i) {
      if (block.pending[i]) points_[count++] = i;
    }
    const Index padded = round_up(count, n);
    std::fill(points_ + count, points_ + padded, points_[count - 1]);
    for (Index i = 0; i < padded; ++i) offsets_[i] = offset_of(block.points.first + points_[i]);
    std::fill_n(means_, padded * classes_, Real{0});
    std::fill_n(entropies_, padded, Real{0});
    std::fill_n(excesses_, padded, Real{0});

    const Range draws = job_.slices.draws_of(block.slice);
    for (Index draw = draws.first; draw < draws.end(); ++draw) {
      transpose(job_.draws.offset(draw, 0, 0), padded, count == block.points.count && is_one_run(block));
      const V weight = splat(static_cast<Real>(job_.slices.weight(draw)));
      add_draw(padded, weight, next_rows(block, draw));
      const bool last_of_run = job_.slices.shares != nullptr || (draws.end() - 1 - draw) % draws_per_logarithm == 0;
      if (Kind == Scores::logits && last_of_run) add_logarithms(padded, weight);
    }
    for (Index strip = 0; strip < count; strip += n) finish_strip(block, strip, std::min(n, count - strip));
  }

 private:
  using V = Vector<Real>;
  static constexpr Index n = lanes<Real>;
  // Draws of equal weight share a logarithm: that of the product of their sums, which is at most 96^16.
  static constexpr Index draws_per_logarithm = 16;

  [[nodiscard]] Index offset_of(Index point) const {
    if (point < job_.points()) return job_.draws.offset(0, point, 0);
    return job_.draws.offset(point / job_.points() * job_.slices.length, point % job_.points(), 0);
  }

  // Rows of two or three classes are too short to load one by one.
  static void deinterleave(const Real* rows, Index classes, Real* to) {
    V columns[3];
    if (classes == 2) {
      hn::LoadInterleaved2(Tag<Real>(), rows, columns[0], columns[1]);
    } else {
      hn::LoadInterleaved3(Tag<Real>(), rows, columns[0], columns[1], columns[2]);
      store(columns[2], to + 2 * n);
    }
    store(columns[0], to);
    store(columns[1], to + n);
  }

  void transpose(Index first, Index count, bool in_one_run) {
    const Input<3>& scores = job_.draws;
    const Index class_stride = scores.strides[2];
    if (in_one_run && (classes_ == 2 || classes_ == 3)) {
      const Real* rows = elements<Real>(scores) + first + offsets_[0];
      for (Index at = 0; at < count * classes_; at += n * classes_) deinterleave(rows + at, classes_, strips_ + at);
      return;
    }
    with_real_type(scores.type, [&]<class T>(T /*type*/) HWY_ATTR {
      for (Index strip = 0; strip < count; strip += n) {
        const T* rows[n];
        for (Index i = 0; i < n; ++i) rows[i] = elements<T>(scores) + first + offsets_[strip + i];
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

  // Whether each draw of the block is whole vectors of `Real`s, side by side.
  [[nodiscard]] bool is_one_run(const Block& block) const {
    const Input<3>& scores = job_.draws;
    return scores.type == type_of<Real>() && scores.strides[2] == 1 && scores.strides[1] == classes_ &&
           block.points.count % n == 0 && block.points.end() <= job_.points();
  }

  // Where the next draw's part of the block starts, if it is worth fetching ahead.
  [[nodiscard]] const Real* next_rows(const Block& block, Index draw) const {
    const Input<3>& scores = job_.draws;
    const bool worthwhile = is_one_run(block) && draw + 1 < scores.shape[0];
    return worthwhile ? elements<Real>(scores) + scores.offset(draw + 1, block.points.first, 0) : means_;
  }

  void add_draw(Index count, V weight, const Real* next_rows) {
    const Index size = classes_ * n;
    for (Index strip = 0; strip < count; strip += n) {
      const Index first = strip * classes_;
      Real* scores = strips_ + first;
      auto row_sums = LaneSums<Real, Kind>::empty();
      row_sums.add(scores, size,
                   Kind == Scores::logits ? Extremes<Real>::of(scores, size, load(scores)) : Extremes<Real>{}, scores,
                   next_rows + first);
      const V factor = weight / row_sums.sum();
      if constexpr (Kind == Scores::logits) {
        // A vector of points nearly always has a confident one, so its minor mass is summed along with the mean.
        V minor = splat<Real>(0);
        Real* HWY_RESTRICT mean = means_ + first;
        HWY_UNROLL(2)
        for (Index at = 0; at < size; at += n) {
          const V mass = load(scores + at);
          minor += hn::IfThenElseZero(mass < splat<Real>(1), mass);
          store(hn::MulAdd(mass, factor, load(mean + at)), mean + at);
        }
        const V excess = hn::IfThenElse(row_sums.sum() < splat(row_sums.confident_sum), minor, row_sums.excess());
        store(hn::MulAdd(load(excesses_ + strip), row_sums.sum(), excess), excesses_ + strip);  // (1 + a)(1 + b) - 1
        store(hn::MulAdd(row_sums.moment, factor, load(entropies_ + strip)), entropies_ + strip);
      } else {
        store(hn::MulAdd(row_sums.entropy(), weight, load(entropies_ + strip)), entropies_ + strip);
        add_scaled(scores, size, factor, means_ + first);
      }
    }
  }

  void add_logarithms(Index count, V weight) {
    for (Index at = 0; at < count; at += n) {
      store(hn::MulAdd(hn::Log1p(Tag<Real>(), load(excesses_ + at)), weight, load(entropies_ + at)), entropies_ + at);
      store(splat<Real>(0), excesses_ + at);
    }
  }

  void finish_strip(Block& block, Index strip, Index count) {
    const auto weight_sum = static_cast<Real>(job_.slices.weight_sum(block.slice));
    Real* mean = means_ + strip * classes_;
    Real totals[n];
    store(sums_of_mean(mean, classes_ * n, weight_sum).entropy(), totals);
    for (Index i = 0; i < count; ++i) {
      const Index point = points_[strip + i];
      block.pending[point] = !finish_point(job_, block.slice, block.points.first + point, totals[i],
                                           entropies_[strip + i] / weight_sum, mean + i, n);
    }
  }

  const EntropyJob& job_;
  Index classes_;
  Real* means_;
  Real* strips_;
  Real* entropies_;
  Real* excesses_;
  Index points_[most_block_points];
  Index offsets_[most_block_points];
};

// The first `fused_slices` slices count as one that has all their points.
template <template <class, Scores> class Pass, Scores Kind>
void reduce_blocks(Cpu cpu, const EntropyJob& job, Index block_points, Index fused_slices = 1) {
  const Index blocks = ceil_div(job.points(), block_points);
  const Index first_blocks = ceil_div(fused_slices * job.points(), block_points);
  const Index tasks = first_blocks + blocks * (job.slices.count() - fused_slices);
  // Room for either layout, so that fewer classes never need more.
  const Index doubles = std::max(AlongClasses<double, Kind>::workspace(round_up(job.classes(), lanes<float>)),
                                 AlongPoints<double, Kind>::room);
  constexpr Index cache_line = 64;
  const Index room = round_up(doubles * Index{sizeof(double)}, cache_line);
  Scratch::Frame frame(cpu.scratch);
  auto* workspaces = frame.take<std::byte>(room * cpu.threads);
  parallel_for(cpu, tasks, [&](Index task, int worker) HWY_ATTR {
    const Index later = task - first_blocks;
    Block block{later < 0 ? 0 : fused_slices + later / blocks,
                later < 0 ? piece_of(fused_slices * job.points(), block_points, task)
                          : piece_of(job.points(), block_points, later % blocks),
                PointSet().set()};
    block.pending >>= most_block_points - block.points.count;
    std::byte* workspace = workspaces + worker * room;
    if (!job.in_double) Pass<float, Kind>(job, reinterpret_cast<float*>(workspace))(block);
    if (block.pending.any()) Pass<double, Kind>(job, reinterpret_cast<double*>(workspace))(block);
  });
}

template <Scores Kind>
void reduce_scores(Cpu cpu, const EntropyJob& job) {
  const bool shares_lanes = job.slices.shares == nullptr && job.points() < 2 * lanes<float>;
  const Index fused_slices = shares_lanes ? std::max<Index>(1, job.slices.draws / job.slices.length) : 1;
  if (job.classes() <= few_classes && 4 * job.points() * fused_slices >= job.classes()) {
    // The block's scores and means stay in the first-level cache, where the rows of distant slices would collide.
    const Index fitting =
        std::min(fused_slices > 1 ? 16 : most_block_points, most_block_scores / job.classes() / 16 * 16);
    return reduce_blocks<AlongPoints, Kind>(cpu, job, fitting, fused_slices);
  }
  constexpr Index scores_per_task = 1 << 18;
  const Index scores_per_point = job.slices.length * job.classes();
  reduce_blocks<AlongClasses, Kind>(cpu, job,
                                    std::clamp<Index>(scores_per_task / scores_per_point, 1, most_block_points));
}

}  // namespace

void reduce_entropy(Cpu cpu, const EntropyJob& job) {
  if (job.scores == Scores::logits) return reduce_scores<Scores::logits>(cpu, job);
  reduce_scores<Scores::probabilities>(cpu, job);
}

}  // namespace incerta::HWY_NAMESPACE::inline uncertainty
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline uncertainty {

HWY_EXPORT(reduce_entropy);
void reduce_entropy(Cpu cpu, const EntropyJob& job) { HWY_DYNAMIC_DISPATCH(reduce_entropy)(cpu, job); }

Index entropy_points_in_flight(Cpu /*cpu*/, Index classes) {
  constexpr Index fewest_points = 32;
  constexpr Index scores_in_flight = 1 << 17;
  return std::max(fewest_points, scores_in_flight / classes);
}

}  // namespace incerta::inline uncertainty
#endif
