// Brings one draw of a few points, of any type and strides, into the first-level cache as steps of `Strips`.
// Included once per target.

#if defined(INCERTA_PANEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INCERTA_PANEL_INL
#undef INCERTA_PANEL_INL
#else
#define INCERTA_PANEL_INL
#endif

#include <hwy/cache_control.h>

#include <algorithm>

#include "kernels/uncertainty/entropy.hpp"
#include "kernels/uncertainty/strips-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline uncertainty {

/// The points that are reduced together.
struct Panel {
  static constexpr Index capacity = Strips<float>::size;

  Index count;
  /// Whether the points follow one another.
  bool is_consecutive;
  /// Whether they also fill the panel, and lie along one axis.
  bool is_one_run;
  /// Whether a vector may be read from any of their scores without leaving the draw.
  bool may_read_past;
  /// Only the first is set if they are consecutive.
  Index points[capacity];
  /// Where each starts in a draw. Spare places repeat the last. Only the first is set for one run.
  Index offsets[capacity];

  [[nodiscard]] Index point(Index i) const { return is_consecutive ? points[0] + i : points[i]; }
};

/// Scores that will be loaded soon. A loop over steps fetches them as it goes, so memory works while the core does.
struct Prefetch {
  /// Each strip's start, and the last one's end.
  std::uintptr_t places[strip_count + 1];
  Index step_bytes;
  /// Where each strip lies apart from the others, its last byte, which may be in another cache line. Otherwise 0.
  Index last_byte;

  /// For a panel whose point i starts `offset_of(i)` elements into the array.
  template <class Real, class OffsetOf>
  static HWY_INLINE Prefetch of(const DrawArray& array, Arrangement arrangement, const OffsetOf& offset_of) {
    constexpr Index n = lanes<Real>;
    const Index bytes = size_of(array.type);
    const bool by_class = !arrangement.lanes_along_classes && array.class_stride != 1;
    const Index vector_bytes = (by_class ? array.class_stride : n) * bytes;
    const auto address = [&](Index i) { return reinterpret_cast<std::uintptr_t>(array.data) + offset_of(i) * bytes; };
    Prefetch ahead{.places = {}, .step_bytes = vector_bytes, .last_byte = 0};
    if (arrangement.strips_along_classes) {
      for (int j = 0; j <= strip_count; ++j) ahead.places[j] = address(0) + j * vector_bytes;
      ahead.step_bytes *= strip_count;
      if (by_class) ahead.last_byte = n * bytes - 1;
    } else {
      const Index strip_points = arrangement.lanes_along_classes ? 1 : n;
      for (int j = 0; j < strip_count; ++j) ahead.places[j] = address(j * strip_points);
      ahead.places[strip_count] = address(strip_count * strip_points - 1);
    }
    return ahead;
  }

  HWY_INLINE void operator()(Index step) const {
    const auto fetch = [&](std::uintptr_t place) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the array.
      hwy::Prefetch(reinterpret_cast<const char*>(place + step * step_bytes));
    };
    for (const std::uintptr_t place : places) fetch(place);
    for (int j = 0; last_byte != 0 && j < strip_count; ++j) fetch(places[j] + last_byte);
  }
};

template <class Real>
class PanelLoader {
 public:
  /// `rows` has room for a panel and a vector.
  PanelLoader(const EntropyJob& job, const DrawArray& array, Arrangement arrangement, Real* rows)
      : job_(job),
        array_(array),
        arrangement_(arrangement),
        classes_(array.classes),
        points_(arrangement.points<Real>()),
        pitch_(arrangement.pitch<Real>()),
        size_(arrangement.steps<Real>(job.classes()) * Strips<Real>::size),
        draw_end_(array.draw_end()),
        padding_(job.has_logits() ? -static_cast<Real>(infinity) : 0),
        rows_(rows) {}

  /// Finds where the panel's points are.
  void locate(Panel& panel) const {
    const Index stride = array_.point_strides[0];
    panel.offsets[0] = array_.point_offset(panel.points[0]);
    panel.is_one_run = panel.is_consecutive && panel.count == points_ && array_.run_from(panel.points[0]) >= points_;
    Index greatest = panel.offsets[0] + (panel.is_one_run ? std::max<Index>(0, (points_ - 1) * stride) : 0);
    if (!panel.is_one_run) {
      for (Index i = 0, run = 1; i < panel.count; i += run) {
        if (panel.is_consecutive) run = std::min(array_.run_from(panel.point(i)), panel.count - i);
        const Index first = array_.point_offset(panel.point(i));
        for (Index k = 0; k < run; ++k) panel.offsets[i + k] = first + k * stride;
        greatest = std::max({greatest, first, first + (run - 1) * stride});
      }
      std::fill(panel.offsets + panel.count, panel.offsets + points_, panel.offsets[panel.count - 1]);
    }
    panel.may_read_past = greatest + std::max<Index>(0, (classes_ - 1) * array_.class_stride) + n <= draw_end_;
  }

  /// Prefetches the panel's scores from `shift` elements after the array's start.
  [[nodiscard]] HWY_INLINE Prefetch prefetch(const Panel& panel, Index shift) const {
    return Prefetch::of<Real>(array_, arrangement_, [&](Index i) { return shift + offset_of(panel, i); });
  }

  HWY_NOINLINE void load(const Panel& panel, Index draw, Real* to) const {
    if (arrangement_.strips_along_classes) Strips<Real>::all(padding_).to(to + size_ - Strips<Real>::size);
    with_real_type(array_.type, [&]<class T>(T /*type*/) HWY_ATTR {
      if constexpr (sizeof(T) <= sizeof(Real)) {
        const T* scores = array_.draw_as<T>(draw);
        if (arrangement_.lanes_along_classes) return load_rows(panel, scores, to);
        if (array_.class_stride != 1 || classes_ == 1) return load_columns(panel, scores, to);
        transpose_rows(panel, scores, to);
      }
    });
    if (job_.is_sigmoid()) add_complements(to);
  }

 private:
  static constexpr Index n = lanes<Real>;

  [[nodiscard]] HWY_INLINE Index offset_of(const Panel& panel, Index i) const {
    return panel.is_one_run ? panel.offsets[0] + i * array_.point_strides[0] : panel.offsets[i];
  }

  template <class T>
  static HWY_INLINE Vector<Real> load_some(const T* from, Index stride, Index count, Real padding) {
    Real values[n];
    for (Index i = 0; i < n; ++i) values[i] = i < count ? static_cast<Real>(widen(from[i * stride])) : padding;
    return HWY_NAMESPACE::load(values);
  }

  template <class T>
  void load_rows(const Panel& panel, const T* scores, Real* HWY_RESTRICT panel_start) const {
    const Index stride = array_.class_stride;
    const Index whole = stride == 1 ? classes_ / n * n : 0;
    const Index classes = classes_;
    const Index pitch = pitch_;
    for (Index point = 0; point < points_; ++point) {
      const T* row = scores + offset_of(panel, point);
      Real* to = panel_start + point * n;
      Index c = 0;
      HWY_UNROLL(4)
      for (; c < whole; c += n, to += pitch) store(load_as<Real>(row + c), to);
      if (c < classes && stride == 1 && panel.may_read_past) {
        store(hn::IfThenElse(hn::FirstN(Tag<Real>(), classes - c), load_as<Real>(row + c), splat(padding_)), to);
        continue;
      }
      for (; c < classes; c += n, to += pitch) store(load_some(row + c * stride, stride, classes - c, padding_), to);
    }
  }

  // Lane i of a strip is at `first + i` or else at `second + i`. If that does not hold, `in_both` is 0.
  struct TwoRuns {
    Index first;
    Index second;
    Index in_first;
    Index in_both;
  };

  [[nodiscard]] TwoRuns two_runs(const Panel& panel, Index strip) const {
    if (panel.is_one_run || array_.class_stride < 0) return {};
    const Index* offsets = panel.offsets + strip;
    const Index present = std::clamp<Index>(panel.count - strip, 1, n);
    TwoRuns runs{.first = offsets[0], .second = offsets[present - 1] - (present - 1), .in_first = 0, .in_both = 0};
    while (runs.in_first < present && offsets[runs.in_first] == runs.first + runs.in_first) ++runs.in_first;
    runs.in_both = runs.in_first;
    while (runs.in_both < present && offsets[runs.in_both] == runs.second + runs.in_both) ++runs.in_both;
    const bool is_readable = runs.second >= 0 && (panel.may_read_past || runs.in_first == n);
    return runs.in_both == present && is_readable ? runs : TwoRuns{};
  }

  // For classes that are far apart. A strip's points are mostly one or two runs in memory.
  template <class T>
  void load_columns(const Panel& panel, const T* scores, Real* HWY_RESTRICT to) const {
    const Index stride = array_.class_stride;
    const Index classes = classes_;
    const Index pitch = pitch_;
    const Index width = points_;
    if (array_.point_strides[0] == 1 && panel.is_one_run) {
      const T* from = scores + panel.offsets[0];
      for (Index c = 0; c < classes; ++c, from += stride, to += pitch) {
        store(load_as<Real>(from), to);
        for (Index at = n; width > n && at < Strips<Real>::size; at += n) store(load_as<Real>(from + at), to + at);
      }
      return;
    }
    // A few classes at a time, so that the strips share the cache lines that they straddle.
    constexpr Index classes_at_once = 32;
    TwoRuns runs[strip_count];
    for (Index strip = 0; strip < width / n; ++strip) runs[strip] = two_runs(panel, strip * n);
    for (Index first = 0; first < classes; first += classes_at_once) {
      const Index end = std::min(classes, first + classes_at_once);
      for (Index strip = 0; strip < width; strip += n) {
        const TwoRuns two = runs[strip / n];
        const auto is_first = hn::FirstN(Tag<Real>(), two.in_first);
        const auto is_present = hn::FirstN(Tag<Real>(), two.in_both);
        for (Index c = first; two.in_both > 0 && c < end; ++c) {
          const T* from = scores + c * stride;
          const auto both = hn::IfThenElse(is_first, load_as<Real>(from + two.first), load_as<Real>(from + two.second));
          store(hn::IfThenElseZero(is_present, both), to + c * pitch + strip);
        }
        for (Index c = first; two.in_both == 0 && c < end; ++c) {
          for (Index i = strip; i < strip + n; ++i)
            to[c * pitch + i] = static_cast<Real>(widen(scores[offset_of(panel, i) + c * stride]));
        }
      }
    }
  }

  // For short, contiguous rows. Unless they are evenly spaced `Real`s already, they are first made so.
  template <class T>
  void transpose_rows(const Panel& panel, const T* scores, Real* HWY_RESTRICT to) const {
    const Index classes = classes_;
    const Index stride = array_.point_strides[0];
    const T* first = scores + panel.offsets[0];
    if constexpr (std::is_same_v<T, Real>) {
      if (panel.is_one_run && (stride == classes || classes >= block_lanes<Real>)) return transpose(first, stride, to);
    } else if constexpr (std::is_same_v<T, float> && n >= 4) {
      if (panel.is_one_run && classes >= block_lanes<T>) {
        for (Index strip = 0; strip < points_; strip += n)
          transpose_columns(first + strip * stride, stride, classes, to + strip, pitch_);
        return;
      }
    }
    Real* HWY_RESTRICT rows = rows_;
    if (panel.is_one_run && stride == classes) {
      convert_run(first, 1, points_ * classes, rows);
    } else {
      for (Index point = 0; point < points_; ++point) {
        const T* row = scores + offset_of(panel, point);
        if (panel.may_read_past) {
          for (Index c = 0; c < classes; c += n) store(load_as<Real>(row + c), rows + point * classes + c);
        } else {
          convert_run(row, 1, classes, rows + point * classes);
        }
      }
    }
    transpose(rows, classes, to);
  }

  HWY_NOINLINE void transpose(const Real* rows, Index stride, Real* HWY_RESTRICT to) const {
    const Index classes = classes_;
    const Index pitch = pitch_;
    for (const Real* end = to + points_; to < end; to += n, rows += n * stride) {
      if (classes > 3 || stride != classes) {
        transpose_columns(rows, stride, classes, to, pitch);
        continue;
      }
      Vector<Real> columns[3];
      if (classes == 2) {
        hn::LoadInterleaved2(Tag<Real>(), rows, columns[0], columns[1]);
      } else {
        hn::LoadInterleaved3(Tag<Real>(), rows, columns[0], columns[1], columns[2]);
        store(columns[2], to + 2 * pitch);
      }
      store(columns[0], to);
      store(columns[1], to + pitch);
    }
  }

  // Turns the score of "yes" into those of "no" and "yes". The greater logit is 0, so that infinity is a certainty.
  void add_complements(Real* to) const {
    const auto zero = splat<Real>(0);
    for (Real* no = to; no < to + points_; no += n) {
      const auto score = HWY_NAMESPACE::load(no);
      store(job_.has_logits() ? zero - at_least(score, zero) : splat<Real>(1) - score, no);
      store(job_.has_logits() ? hn::IfThenZeroElse(score > zero, score) : score, no + pitch_);
    }
  }

  const EntropyJob& job_;
  const DrawArray& array_;
  Arrangement arrangement_;
  Index classes_;
  Index points_;
  Index pitch_;
  Index size_;
  Index draw_end_;
  Real padding_;
  Real* rows_;
};

}  // namespace incerta::HWY_NAMESPACE::inline uncertainty
HWY_AFTER_NAMESPACE();

#endif
