#pragma once

// Where a thread keeps its share of a point's classes. For each it holds a draw's score, the sum over the draws, and
// the pivot's score. `fetch` asks for a draw, and `advance` makes its scores the current ones. Classes that are not
// there read as masked.

#include "incerta/launch.cuh"
#include "kernels/uncertainty/entropy.hpp"
#include "kernels/uncertainty/point_team.cuh"

namespace incerta::inline uncertainty {

template <bool Logits, class Real>
inline constexpr Real padding_score = Logits ? -static_cast<Real>(infinity) : 0;

/// Turns the score of "yes", which comes in `no`, into those of "no" and "yes". The greater logit is 0, so that
/// infinity is a certainty.
template <bool Logits, class Real>
__device__ void split_sigmoid(Real& no, Real& yes) {
  yes = Logits && no > 0 ? 0 : no;
  no = !Logits ? 1 - no : no < 0 ? 0 : -no;
}

/// `Held` classes in registers, loaded `Width` at a time, and a draw ahead. The pivot is in shared memory.
template <bool Logits, int Held, int Width>
class InRegisters {
 public:
  using Real = float;
  static constexpr bool has_logits = Logits;
  static constexpr int shared_floats = Held;
  static constexpr int least_blocks = Held <= 12 ? 2 : 1;

  __device__ InRegisters(const EntropyJob& job, const TeamMember& member, float* /*scratch*/)
      : job_(job),
        first_class_(member.number() * Width),
        step_(member.team_size() * Width),
        packs_((static_cast<int>(job.draws.classes) - first_class_ + step_ - 1) / step_) {
    const bool is_half = job.draws.type == Type::float16;
    constexpr unsigned masked_halves = 0xFC00FC00;
    constexpr unsigned masked_bfloats = 0xFF80FF80;
    const unsigned masked = job.draws.type == Type::float32 ? bits_as<unsigned>(padding_score<true, float>)
                            : is_half                       ? masked_halves
                                                            : masked_bfloats;
#pragma unroll
    for (unsigned& word : next_) word = Logits ? masked : 0;
  }

  __device__ Index class_of(int i) const { return first_class_ + i / Width * step_ + i % Width; }
  __device__ float& score(int i) { return scores_[i]; }
  __device__ float& sum(int i) { return sums_[i]; }
  __device__ float& pivot(int i) { return dynamic_shared<float>()[i * blockDim.x + threadIdx.x]; }

  template <class Visit>
  __device__ void for_each(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < Held; ++i) visit(i);
  }

  template <class T, class Add>
  __device__ T add_up(const Add& add) {
    T total{};
    for_each([&](int i) { add(total, i); });
    return total;
  }

  /// Calls `visit(class, sum)` in a loop that is not unrolled, for what is seldom wanted. It overwrites the pivot.
  template <class Visit>
  __device__ void for_each_sum(const Visit& visit) {
    for_each([&](int i) { pivot(i) = sums_[i]; });
#pragma unroll 1
    for (int i = 0; i < Held; ++i) visit(class_of(i), pivot(i));
  }

  __device__ void fetch(Index offset) {
    if (job_.draws.type == Type::float32) return fetch_as<unsigned, Width>(offset, 4);
    if constexpr (Width == 1) {
      fetch_as<unsigned short, 1>(offset, 2);
    } else {
      fetch_as<unsigned, Width / 2>(offset, 2);
    }
  }

  __device__ void advance() { convert<Held>(scores_); }

  /// The first two scores of the draw that was fetched last.
  __device__ void peek(float (&scores)[2]) const { convert<2>(scores); }

 private:
  template <class Word, int Words>
  __device__ void fetch_as(Index offset, Index element_bytes) {
    const std::byte* at = job_.draws.data + (offset + first_class_ * job_.draws.class_stride) * element_bytes;
    const Index step = step_ * job_.draws.class_stride * element_bytes;
#pragma unroll
    for (int pack = 0; pack < Held / Width; ++pack, at += step) {
      if (pack >= packs_) continue;
      const auto words = *reinterpret_cast<const Packed<Word, Words>*>(at);
#pragma unroll
      for (int i = 0; i < Words; ++i) next_[pack * Words + i] = words.at[i];
    }
  }

  template <int Count, class Half>
  __device__ void widen_all(float* scores) const {
#pragma unroll
    for (int i = 0; i < Count; ++i)
      scores[i] = widen(Half{static_cast<std::uint16_t>(Width == 1 ? next_[i] : next_[i / 2] >> i % 2 * 16)});
  }

  template <int Count>
  __device__ void convert(float* scores) const {
    if (job_.draws.type == Type::float32) {
#pragma unroll
      for (int i = 0; i < Count; ++i) scores[i] = bits_as<float>(next_[i]);
    } else if (job_.draws.type == Type::float16) {
      widen_all<Count, Float16>(scores);
    } else {
      widen_all<Count, BFloat16>(scores);
    }
    if (Held <= 4 && job_.is_sigmoid()) split_sigmoid<Logits>(scores[0], scores[1]);
  }

  const EntropyJob& job_;
  int first_class_;
  int step_;
  int packs_;
  unsigned next_[Held];
  float scores_[Held];
  float sums_[Held];
};

/// Any number of classes, in scratch that the second-level cache mostly holds: [3, classes of a thread, threads].
template <bool Logits, class Number>
class InScratch {
 public:
  using Real = Number;
  static constexpr bool has_logits = Logits;
  static constexpr int shared_floats = 0;
  static constexpr int least_blocks = 2;

  /// A thread holds at least the two classes of a sigmoid score.
  static INCERTA_HOST_DEVICE int held(Index classes, int team_size) {
    return larger(2, static_cast<int>(ceil_div(classes, team_size)));
  }

  __device__ InScratch(const EntropyJob& job, const TeamMember& member, Real* scratch)
      : job_(job),
        first_class_(member.number()),
        step_(member.team_size()),
        held_(held(job.classes(), step_)),
        threads_(gridDim.y * gridDim.x * blockDim.x),
        cells_(scratch + Index{blockIdx.y} * gridDim.x * blockDim.x + global_thread()) {}

  __device__ Index class_of(int i) const { return first_class_ + Index{i} * step_; }
  __device__ Real& score(int i) { return cells_[Index{i} * threads_]; }
  __device__ Real& sum(int i) { return score(held_ + i); }
  __device__ Real& pivot(int i) { return cells_[(2 * Index{held_} + i) * threads_]; }

  template <class Visit>
  __device__ void for_each(const Visit& visit) {
#pragma unroll 2
    for (int i = 0; i < held_; ++i) visit(i);
  }

  /// Runs of classes are summed with compensation, so the error does not grow with their number.
  template <class T, class Add>
  __device__ T add_up(const Add& add) {
    constexpr int run = 32;
    Compensated<T> total;
    for (int first = 0; first < held_; first += run) {
      T part{};
#pragma unroll 1
      for (int i = first; i < smaller(first + run, held_); ++i) add(part, i);
      total.add(part);
    }
    return total.value;
  }

  template <class Visit>
  __device__ void for_each_sum(const Visit& visit) {
#pragma unroll 1
    for (int i = 0; i < held_; ++i) visit(class_of(i), sum(i));
  }

  __device__ void fetch(Index offset) { next_ = offset; }

  __device__ void advance() {
    constexpr int in_flight = 4;
    for (int first = 0; first < held_; first += in_flight) {
      Real scores[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) scores[i] = read(first + i);
      if (job_.is_sigmoid()) split_sigmoid<Logits>(scores[0], scores[1]);
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (first + i < held_) score(first + i) = scores[i];
      }
    }
  }

  __device__ void peek(Real (&scores)[2]) const {
    scores[0] = read(0);
    scores[1] = read(1);
    if (job_.is_sigmoid()) split_sigmoid<Logits>(scores[0], scores[1]);
  }

 private:
  __device__ Real read(int i) const {
    if (class_of(i) >= job_.draws.classes) return padding_score<Logits, Real>;
    return load_real<Real>(job_.draws.data, job_.draws.type, next_ + class_of(i) * job_.draws.class_stride);
  }

  const EntropyJob& job_;
  int first_class_;
  int step_;
  int held_;
  unsigned threads_;
  Real* cells_;
  Index next_ = 0;
};

}  // namespace incerta::inline uncertainty
