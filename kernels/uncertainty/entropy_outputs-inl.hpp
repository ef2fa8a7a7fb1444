// Writes a panel's results to the caller's views. Included once per target.

#if defined(INCERTA_ENTROPY_OUTPUTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INCERTA_ENTROPY_OUTPUTS_INL
#undef INCERTA_ENTROPY_OUTPUTS_INL
#else
#define INCERTA_ENTROPY_OUTPUTS_INL
#endif

#include "kernels/uncertainty/entropy_methods-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline uncertainty {

/// A number for each of a panel's points.
template <class Real>
struct PerPoint {
  Real at[Strips<Real>::size];

  PerPoint() = default;
  HWY_INLINE PerPoint(const Strips<Real>& strips, Arrangement arrangement) {
    strips.to(at);
    for (int j = 1; arrangement.lanes_along_classes && j < strip_count; ++j) at[j] = hn::GetLane(strips.at[j]);
  }
};

/// It writes all of a panel's points. A method that is tried later overwrites those that failed.
template <class Real>
class PanelWriter {
 public:
  /// Point 0 of the panel's array is `first_item` of the outputs.
  PanelWriter(const EntropyJob& job, const Panel& panel, const Steps<Real>& steps, Index first_item)
      : job_(job), panel_(panel), steps_(steps), first_item_(first_item) {}

  [[nodiscard]] Index item(Index i) const { return first_item_ + panel_.point(i); }

  HWY_NOINLINE void write(const Output<1>& output, const Real* values) const {
    if (!output.given()) return;
    with_update(output, [&]<class T>(T* to, const auto& update)
                            HWY_ATTR { write_across(values, to, output.strides[0], update); });
  }

  /// Writes a panel of probabilities to `EntropyOutputs::mean`.
  HWY_NOINLINE void write_means(const Real* means) const {
    const Output<2> output = job_.outputs.mean;
    const Index classes = job_.classes();
    const Arrangement arrangement = steps_.arrangement;
    const Index pitch = arrangement.pitch<Real>();
    with_update(output, [&]<class T>(T* to, const auto& update) HWY_ATTR {
      if (!arrangement.lanes_along_classes) {
        for (Index c = 0; c < classes; ++c)
          write_across(means + c * pitch, to + c * output.strides[1], output.strides[0], update);
        return;
      }
      for (Index i = 0; i < panel_.count; ++i) {
        const Real* from = means + i * n;
        T* row = to + output.offset(item(i), 0);
        const Index run = pitch == n ? classes : n;
        for (Index c = 0; c < classes; c += run, from += pitch)
          write_run(from, std::min(run, classes - c), row + c * output.strides[1], output.strides[1], update);
      }
    });
  }

  HWY_NOINLINE void write_top(const Real* means) const {
    using S = Strips<Real>;
    const Arrangement arrangement = steps_.arrangement;
    const S peak = steps_.peaks(means);
    write(job_.outputs.top_probability, PerPoint(peak, arrangement).at);
    if (!job_.outputs.top_class.given()) return;
    // Each lane finds the first step that holds its point's peak.
    S found = S::all(-1);
    for (Index step = steps_.count - 1; step >= 0; --step) {
      const auto pick = [step](auto earlier, auto mean, auto most)
                            HWY_ATTR { return hn::IfThenElse(mean == most, splat(static_cast<Real>(step)), earlier); };
      found = each(pick, found, S::from(means, step), peak);
    }
    Real first_steps[S::size];
    found.to(first_steps);
    const Index classes_per_step = S::size / arrangement.points<Real>();
    for (Index i = 0; i < panel_.count; ++i) {
      Index top = -1;
      for (Index c = 0; c < classes_per_step; ++c) {
        const auto step = static_cast<Index>(first_steps[arrangement.slot<Real>(i, c)]);
        if (step >= 0 && (top < 0 || step * classes_per_step + c < top)) top = step * classes_per_step + c;
      }
      store_integer(job_.outputs.top_class, top, item(i));
    }
  }

  /// NaN for a bad label.
  HWY_NOINLINE PerPoint<Real> label_probabilities(const Real* means) const {
    PerPoint<Real> chances{Strips<Real>::all(1), {}};
    for (Index i = 0; i < panel_.count; ++i) {
      const Index label = label_of(job_, item(i) < job_.points() ? item(i) : item(i) % job_.points());
      chances.at[i] =
          label < 0 ? static_cast<Real>(not_a_number) : means[steps_.arrangement.template slot<Real>(i, label)];
    }
    return chances;
  }

  HWY_NOINLINE void write_log_probabilities(const PerPoint<Real>& chances) const {
    const auto logarithm = [](auto p) HWY_ATTR {
      const auto zero = splat<Real>(0);
      return hn::IfThenElse(p > zero, hn::Min(log_of(p), zero), p - hn::Inf(Tag<Real>()));
    };
    Real logs[Strips<Real>::size];
    each(logarithm, Strips<Real>::from(chances.at)).to(logs);
    write(job_.outputs.log_probability, logs);
  }

 private:
  static constexpr Index n = lanes<Real>;

  // Calls `use(elements, update)`, where `update(old, added)` gives the new elements, for vectors of any length.
  template <int Rank, class Use>
  HWY_INLINE void with_update(const Output<Rank>& output, const Use& use) const {
    const auto replace = [](auto /*old*/, auto added) HWY_ATTR { return added; };
    if (output.type == Type::float32) return use(reinterpret_cast<float*>(output.data), replace);
    auto* elements = reinterpret_cast<double*>(output.data);
    if constexpr (std::is_same_v<Real, double>) {
      if (const MergeWeights* merge = job_.destination.merge) {
        const bool is_mostly_old = merge->new_share < merge->old_share;
        const double share = is_mostly_old ? merge->new_share : merge->old_share;
        return use(elements, [=]<class V>(V old, V added) HWY_ATTR {
          const V base = is_mostly_old ? old : added;
          const V mean = hn::MulAdd((is_mostly_old ? added : old) - base, hn::Set(hn::DFromV<V>(), share), base);
          return hn::IfThenElse(old < hn::Zero(hn::DFromV<V>()), old, mean);  // As `MergeWeights` does.
        });
      }
    }
    use(elements, replace);
  }

  template <class T, class Update>
  static HWY_INLINE void write_run(const Real* from, Index count, T* to, Index stride, const Update& update) {
    Index i = 0;
    if constexpr (sizeof(T) >= sizeof(Real)) {
      for (; stride == 1 && i + lanes<T> <= count; i += lanes<T>)
        store(update(load(to + i), load_as<T>(from + i)), to + i);
    }
    const hn::CappedTag<T, 1> one;
    for (; i < count; ++i)
      hn::StoreU(update(hn::LoadU(one, to + i * stride), hn::Set(one, static_cast<T>(from[i]))), one, to + i * stride);
  }

  // Writes a value for each point.
  template <class T, class Update>
  HWY_INLINE void write_across(const Real* values, T* to, Index stride, const Update& update) const {
    if (panel_.is_consecutive) {
      // With few classes and draws, the results are most of the traffic.
      constexpr Index panels_ahead = 4;
      const auto* ahead = reinterpret_cast<const char*>(to + item(0) + panels_ahead * Strips<Real>::size);
      for (std::size_t byte = 0; stride == 1 && byte < sizeof(T) * Strips<Real>::size; byte += 64)
        hwy::Prefetch(ahead + byte);
      return write_run(values, panel_.count, to + item(0) * stride, stride, update);
    }
    for (Index i = 0; i < panel_.count; ++i) write_run(values + i, 1, to + item(i) * stride, 0, update);
  }

  const EntropyJob& job_;
  const Panel& panel_;
  Steps<Real> steps_;
  Index first_item_;
};

}  // namespace incerta::HWY_NAMESPACE::inline uncertainty
HWY_AFTER_NAMESPACE();

#endif
