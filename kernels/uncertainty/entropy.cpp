// A task is a block of neighbouring points. It takes them a group of panels at a time, whose running means stay in
// cache while their draws stream past. Reads each score once from memory; the exponential bounds it.

#include "kernels/uncertainty/entropy.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "kernels/core/parallel.hpp"

#ifndef INCERTA_ENTROPY_WORKSPACE
#define INCERTA_ENTROPY_WORKSPACE
namespace incerta::inline uncertainty {

constexpr Index most_group_bytes = 128 << 10;
constexpr Index widest_step_bytes = 256;

// Three arrays of a group's state, a panel of scores, and one of rows with a step to spare.
constexpr Index workspace_for(Index panel_bytes) {
  return 5 * std::max(panel_bytes, most_group_bytes) + widest_step_bytes;
}

}  // namespace incerta::inline uncertainty
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/uncertainty/entropy.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/uncertainty/entropy_outputs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline uncertainty {
namespace {

constexpr Index most_block_points = 8192;
constexpr Index most_group_panels = 16;

// How the points of an array are taken. It follows from shapes alone.
struct PanelPlan {
  Arrangement arrangement;
  // The room that one panel takes, in either precision.
  Index panel_bytes;
  Index group_panels;
  // How many panels ahead to prefetch.
  Index lead;

  PanelPlan(const EntropyJob& job, const DrawArray& array) : arrangement(arrange(job, array)) {
    constexpr Index bytes_in_a_row = 8 << 10;  // Memory gives shorter runs at a lower rate.
    constexpr Index bytes_ahead = 4 << 10;
    const Index points = arrangement.points<float>();
    const Index scores = points * array.classes;
    const Index run = array.class_stride == 1 ? scores : points;
    const auto panels_for = [](Index bytes, Index values) { return ceil_div(bytes, values * Index{sizeof(float)}); };
    panel_bytes = std::max(arrangement.steps<float>(job.classes()) * Index{sizeof(Strips<float>)},
                           arrangement.steps<double>(job.classes()) * Index{sizeof(Strips<double>)});
    const Index fitting = std::clamp<Index>(most_group_bytes / panel_bytes, 1, most_group_panels);
    group_panels = std::min(panels_for(bytes_in_a_row, run), fitting);
    lead = std::min(panels_for(bytes_ahead, scores), group_panels);
  }

  [[nodiscard]] Index workspace_bytes() const { return workspace_for(panel_bytes); }

 private:
  static Arrangement arrange(const EntropyJob& job, const DrawArray& array) {
    constexpr Index classes_of_four_rows = 512;
    // One strip keeps many classes in cache. Four read longer runs, which matters where classes are far apart.
    const Index classes_of_four_strips = std::abs(array.class_stride) < 256 ? 256 : 1024;
    const Index classes = job.classes();
    const bool has_rows = array.class_stride == 1 && (classes > few_classes || 4 * array.points < classes);
    if (!job.is_sigmoid() && (has_rows || array.points < strip_count)) {
      return {.lanes_along_classes = true, .strips_along_classes = classes > classes_of_four_rows || array.points == 1};
    }
    return {.lanes_along_classes = false,
            .strips_along_classes = classes > classes_of_four_strips || array.points <= 2 * lanes<float>};
  }
};

// Takes some neighbouring points of one slice through the methods, until each has a result.
class Block {
 public:
  Block(const EntropyJob& job, const DrawArray& array, const PanelPlan& plan, Index slice, Range points,
        std::byte* workspace)
      : job_(job), array_(array), plan_(plan), slice_(slice), points_(points), workspace_(workspace) {}

  void reduce() {
    const bool tries_pivot = !job_.in_double && !job_.has_one_draw();
    const Method first = job_.in_double                 ? Method::in_double
                         : tries_pivot && draws_agree() ? Method::pivoted
                                                        : Method::direct;
    const Method second = first == Method::direct ? Method::pivoted : Method::direct;
    std::fill_n(methods_, points_.count, first);
    if (job_.mask.given()) skip_masked_points();
    run(first, tries_pivot ? second : Method::in_double);
    for (const Method method : {second, Method::in_double, Method::anchored}) run(method, Method::in_double);
  }

 private:
  [[nodiscard]] Index first_item() const { return slice_ * job_.points(); }
  Method& method_of(Index point) { return methods_[point - points_.first]; }

  // Compares the odds of two classes between two draws, in a small sample.
  [[nodiscard]] bool draws_agree() const {
    const Range draws = job_.slices.draws_of(slice_);
    const Index samples = std::clamp<Index>(points_.count * array_.classes / 2, 1, 16);
    const bool is_binary = job_.is_sigmoid() || array_.classes == 1;
    Index votes = 0;
    for (Index sample = 0; sample < samples; ++sample) {
      const Index c = is_binary ? 0 : sample * 7919 % (array_.classes - 1);
      const Index offset =
          array_.point_offset(points_.first + sample * points_.count / samples) + c * array_.class_stride;
      const auto log_odds = [&](Index draw) {
        const Index at = array_.draw_offset(draw) + offset;
        const double score = array_.value_at(at);
        const double other = !is_binary ? array_.value_at(at + array_.class_stride) : job_.has_logits() ? 0 : 1 - score;
        return job_.has_logits() ? (score - other) * job_.inverse_temperature : std::log(score / other);
      };
      const double change = std::fabs(log_odds(draws.first) - log_odds(draws.end() - 1));
      if (!std::isnan(change)) votes += change < agreeing_log_odds ? 1 : -1;
    }
    return votes > 0;
  }

  void skip_masked_points() {
    for (Index point = points_.first; point < points_.end(); ++point) {
      const Index item = first_item() + point;
      if (!is_skipped(job_.mask, item < job_.points() ? item : item % job_.points())) continue;
      method_of(point) = Method::none;
      write_skipped(job_.outputs, item, job_.destination.is_summary);
      for (Index c = 0; job_.outputs.mean.given() && c < job_.classes(); ++c)
        store_real(job_.outputs.mean, 0.0F, item, c);
    }
  }

  void run(Method method, Method fallback) {
    std::uint16_t waiting = 0;
    for (const Method own : std::span(methods_, points_.count)) waiting += own == method ? 1 : 0;
    if (waiting == 0) return;
    all_wait_ = waiting == points_.count;
    method_ = method;
    fallback_ = fallback;
    const EntropyOutputs& outputs = job_.outputs;
    const bool keeps_mean = !job_.has_one_draw() || outputs.mean.given() || job_.wants_top() || job_.labels.given();
    if (method == Method::pivoted) return run_groups(Pivoted(job_, plan_.arrangement));
    if (method == Method::direct) return run_groups(Direct<float>(job_, plan_.arrangement, keeps_mean));
    run_groups(Direct<double>(job_, plan_.arrangement, keeps_mean));
  }

  // Fills a panel with the next points that wait for the current method, and says whether there were any.
  bool fill(Panel& panel, Index capacity, Index& next) {
    const Index count = std::min(capacity, points_.end() - next);
    panel.is_consecutive = all_wait_ || std::all_of(&method_of(next), &method_of(next) + count,
                                                    [this](Method method) { return method == method_; });
    if (panel.is_consecutive) {
      panel.points[0] = next;
      panel.count = count;
      next += count;
    } else {
      for (panel.count = 0; panel.count < capacity && next < points_.end(); ++next) {
        panel.points[panel.count] = next;
        panel.count += method_of(next) == method_ ? 1 : 0;
      }
    }
    return panel.count > 0;
  }

  template <class Pass>
  HWY_NOINLINE void run_groups(const Pass& pass) {
    using Real = typename Pass::Real;
    const Index capacity = plan_.arrangement.points<Real>();
    const Index size = pass.steps().count * Strips<Real>::size;
    auto* scores = reinterpret_cast<Real*>(workspace_);
    Real* states_start = scores + 2 * size + Strips<Real>::size;
    const PanelLoader<Real> loader(job_, array_, plan_.arrangement, scores + size);
    const Range draws = job_.slices.draws_of(slice_);
    const Index pivot = job_.slices.heaviest_of(slice_);
    const Index count = method_ == Method::anchored ? 1 : draws.count;
    Panel panels[most_group_panels];
    typename Pass::State states[most_group_panels];

    for (Index next = points_.first;;) {
      Index group = 0;
      for (; group < plan_.group_panels && fill(panels[group], capacity, next); ++group) {
        loader.locate(panels[group]);
        states[group].mean = states_start + group * Pass::arrays * size;
      }
      if (group == 0) return;
      const Index lead = std::min(plan_.lead, group);
      const Index next_group = array_.draw_offset(pivot) + array_.point_offset(next) - panels[0].offsets[0];
      for (Index draw = pivot, left = count - 1; left >= 0; --left) {
        const Index next_draw = draw + 1 < draws.end() ? draw + 1 : draws.first;
        const Index shifts[] = {array_.draw_offset(draw), left > 0 ? array_.draw_offset(next_draw) : next_group};
        const auto weight = static_cast<Real>(method_ == Method::anchored ? 1 : job_.slices.weight(draw));
        for (Index p = 0; p < group; ++p) {
          const bool wraps = p + lead >= group;
          loader.load(panels[p], draw, scores);
          const bool merges = job_.destination.merge != nullptr && left == 0;
          const Prefetch rows = merges ? prefetch_rows(panels[p]) : Prefetch{};
          pass.add(states[p], {.scores = scores,
                               .weight = weight,
                               .is_first = draw == pivot,
                               .left = left,
                               .ahead = loader.prefetch(panels[p + lead - (wraps ? group : 0)], shifts[wraps ? 1 : 0]),
                               .rows = merges ? &rows : nullptr});
        }
        draw = next_draw;
      }
      for (Index p = 0; p < group; ++p) finish(pass, states[p], panels[p]);
    }
  }

  [[nodiscard]] Prefetch prefetch_rows(const Panel& panel) const {
    const Output<2>& means = job_.outputs.mean;
    const DrawArray rows{.data = means.data, .type = means.type, .class_stride = means.strides[1]};
    return Prefetch::of<double>(rows, plan_.arrangement,
                                [&](Index i) { return (panel.point(0) + i) * means.strides[0]; });
  }

  template <class Real>
  [[nodiscard]] Real weight_sum() const {
    return static_cast<Real>(job_.slices.weight_sum(slice_));
  }

  template <class Real>
  HWY_INLINE static Strips<Real> entropy_of_mean(const Steps<Real>& steps, const Real* mean) {
    Strips<Real> sum;
    return steps.entropy(mean, nullptr, sum);
  }

  HWY_NOINLINE void finish(const Direct<float>& pass, Direct<float>::State& state, const Panel& panel) {
    const Strips<float> noise = pass.finish(state, weight_sum<float>());
    const PerPoint aleatoric(noise, plan_.arrangement);
    if (job_.has_one_draw() && !job_.labels.given() && is_finite(noise) && !any_below(noise, least_in_float)) {
      static constexpr PerPoint<float> zeros{};
      write<float>({job_, panel, pass.steps(), first_item()}, {aleatoric, aleatoric, zeros}, state.mean);
      return advance(panel, Method::none);
    }
    const PerPoint total(job_.has_one_draw() ? noise : entropy_of_mean(pass.steps(), state.mean), plan_.arrangement);
    const float margin = job_.has_one_draw() ? 0 : float_margin(job_.slices);
    PerPoint<float> epistemic;
    PerPoint<float> fails;
    for (Index i = 0; i < Panel::capacity; ++i) {
      epistemic.at[i] = total.at[i] - aleatoric.at[i];
      fails.at[i] = direct_suffices(margin, total.at[i], epistemic.at[i]) ? 0 : 1;
    }
    write({job_, panel, pass.steps(), first_item()}, {total, aleatoric, epistemic}, state.mean, &fails);
    advance(panel, fails, Method::none);
  }

  void finish(const Pivoted& pass, Pivoted::State& state, const Panel& panel) {
    const Pivoted::Result result = pass.finish(state, weight_sum<float>());
    PerPoint total(entropy_of_mean(pass.steps(), state.mean), plan_.arrangement);
    PerPoint epistemic(result.epistemic, plan_.arrangement);
    const PerPoint divergence(result.divergence, plan_.arrangement);
    const PerPoint squared_shift(result.squared_shift, plan_.arrangement);
    const float margin = float_margin(job_.slices);
    PerPoint<float> aleatoric;
    PerPoint<float> fails;
    for (Index i = 0; i < Panel::capacity; ++i) {
      fails.at[i] =
          pivoted_suffices(margin, total.at[i], epistemic.at[i], {divergence.at[i], squared_shift.at[i]}) ? 0 : 1;
      const auto split = resolved<float>({total.at[i], total.at[i] - epistemic.at[i], epistemic.at[i]});
      aleatoric.at[i] = split.aleatoric;
      epistemic.at[i] = split.epistemic;
    }
    const PanelWriter<float> writer(job_, panel, pass.steps(), first_item());
    if (job_.destination.is_summary) {
      writer.write(job_.outputs.aleatoric, epistemic.at);
      writer.write_means(pass.ratios_of(state));
      if (job_.labels.given()) score_labels(writer, state.mean, &fails);
    } else {
      write(writer, {total, aleatoric, epistemic}, state.mean, &fails);
    }
    advance(panel, fails, job_.destination.is_summary ? Method::anchored : Method::none);
  }

  HWY_NOINLINE void finish(const Direct<double>& pass, Direct<double>::State& state, const Panel& panel) {
    const bool is_anchored = method_ == Method::anchored;
    const Strips<double> noise = pass.finish(state, is_anchored ? 1 : weight_sum<double>());
    const PanelWriter<double> writer(job_, panel, pass.steps(), first_item());
    if (job_.destination.merge != nullptr && is_finite(noise)) {
      writer.write(job_.outputs.aleatoric, PerPoint(noise, plan_.arrangement).at);
      writer.write_means(state.mean);
      return advance(panel, Method::none);
    }
    const auto mean = [&](Index i, Index c) -> double& { return state.mean[plan_.arrangement.slot<double>(i, c)]; };
    const auto* rows = elements<double>(job_.outputs.mean);
    for (Index i = 0; is_anchored && i < panel.count; ++i) {
      for (Index c = 0; c < job_.classes(); ++c) mean(i, c) *= 1 + rows[job_.outputs.mean.offset(writer.item(i), c)];
    }
    const bool needs_total = is_anchored || !(job_.has_one_draw() || job_.destination.is_summary);
    PerPoint total(needs_total ? entropy_of_mean(pass.steps(), state.mean) : noise, plan_.arrangement);
    PerPoint aleatoric(noise, plan_.arrangement);
    for (Index i = 0; is_anchored && i < panel.count; ++i)
      aleatoric.at[i] =
          total.at[i] - elements<double>(job_.outputs.aleatoric)[job_.outputs.aleatoric.offset(writer.item(i))];
    PerPoint<double> epistemic;
    Index bad = 0;
    for (Index i = 0; i < Strips<double>::size; ++i) {
      const auto split = resolved<double>({total.at[i], aleatoric.at[i], total.at[i] - aleatoric.at[i]});
      total.at[i] = split.total;
      aleatoric.at[i] = split.aleatoric;
      epistemic.at[i] = split.epistemic;
      bad |= std::isnan(split.total) ? 1 : 0;
    }
    for (Index i = 0; bad != 0 && i < panel.count; ++i) {
      if (!std::isnan(total.at[i])) continue;
      const Index joined = array_.points / job_.points();
      const Index slice = writer.item(i) / job_.points();
      report_bad_scores(job_,
                        joined > 1 ? Range{slice, joined * job_.slices.length - slice} : job_.slices.draws_of(slice),
                        writer.item(i) % job_.points(), joined);
      for (Index c = 0; c < job_.classes(); ++c) mean(i, c) = not_a_number;
    }
    write(writer, {total, aleatoric, epistemic}, state.mean);
    advance(panel, Method::none);
  }

  template <class Real>
  HWY_INLINE void write(const PanelWriter<Real>& writer, const EntropySplit<const PerPoint<Real>&>& split,
                        const Real* mean, PerPoint<float>* fails = nullptr) const {
    writer.write(job_.outputs.total, split.total.at);
    writer.write(job_.outputs.aleatoric, split.aleatoric.at);
    writer.write(job_.outputs.epistemic, split.epistemic.at);
    if (job_.outputs.mean.given()) writer.write_means(mean);
    if (job_.wants_top()) writer.write_top(mean);
    if (job_.labels.given()) score_labels(writer, mean, fails);
  }

  template <class Real>
  void score_labels(const PanelWriter<Real>& writer, const Real* mean, PerPoint<float>* fails) const {
    const PerPoint<Real> chances = writer.label_probabilities(mean);
    if (job_.outputs.log_probability.given()) writer.write_log_probabilities(chances);
    for (Index i = 0; fails != nullptr && i < Strips<Real>::size; ++i) {
      if (chances.at[i] < least_in_float) fails->at[i] = 1;
    }
  }

  HWY_INLINE void advance(const Panel& panel, Method next) {
    if (!panel.is_consecutive) {
      for (Index i = 0; i < panel.count; ++i) method_of(panel.points[i]) = next;
    } else if (panel.count == Panel::capacity) {
      std::fill_n(&method_of(panel.points[0]), Panel::capacity, next);  // A constant length needs no call.
    } else {
      std::fill_n(&method_of(panel.points[0]), panel.count, next);
    }
  }

  HWY_INLINE void advance(const Panel& panel, const PerPoint<float>& fails, Method success) {
    if (all_within(Strips<float>::from(fails.at), 0.0F)) return advance(panel, success);
    for (Index i = 0; i < panel.count; ++i) method_of(panel.point(i)) = fails.at[i] == 0 ? success : fallback_;
  }

  const EntropyJob& job_;
  const DrawArray& array_;
  const PanelPlan& plan_;
  Index slice_;
  Range points_;
  std::byte* workspace_;
  Method method_ = Method::none;
  Method fallback_ = Method::none;
  bool all_wait_ = false;
  Method methods_[most_block_points];
};

// Reduces the points of `array` in each of `slices`.
void reduce_blocks(Cpu cpu, const EntropyJob& job, const DrawArray& array, Range slices) {
  constexpr Index scores_per_block = 1 << 18;
  const PanelPlan plan(job, array);
  const Index group_points = plan.group_panels * plan.arrangement.points<float>();
  const Index groups = scores_per_block / (group_points * job.slices.length * array.classes);
  const Index length = group_points * std::clamp<Index>(groups, 1, most_block_points / group_points);
  const Index blocks = ceil_div(array.points, length);
  Scratch::Frame frame(cpu.scratch);
  auto* workspaces = frame.take<std::byte>(plan.workspace_bytes() * cpu.threads);
  parallel_for(cpu, blocks * slices.count, [&](Index task, int worker) HWY_ATTR {
    const Range points = piece_of(array.points, length, task % blocks);
    Block(job, array, plan, slices.first + task / blocks, points, workspaces + worker * plan.workspace_bytes())
        .reduce();
  });
}

}  // namespace

void reduce_entropy(Cpu cpu, const EntropyJob& job) {
  // Where points are too few to fill a panel, whole slices count as one more axis of points. They weigh the same, so
  // the draws may be dealt among them in turn, which keeps a panel's rows together in memory.
  const DrawArray& array = job.draws;
  const bool can_join = job.slices.shares == nullptr && array.draw_offsets == nullptr && array.point_axes == 1;
  Index joined = job.slices.draws / job.slices.length;
  if (!can_join || joined < 2 || array.points >= Panel::capacity) joined = 0;
  if (joined > 0) {
    DrawArray wider = array;
    const bool is_dense = array.points == 1 || array.draw_stride == array.points * array.point_strides[0];
    wider.points *= joined;
    wider.draw_stride *= joined;
    wider.point_axes = is_dense ? 1 : 2;
    wider.point_extents[0] = is_dense ? wider.points : array.points;
    wider.point_extents[1] = joined;
    if (array.points == 1) wider.point_strides[0] = array.draw_stride;
    wider.point_strides[1] = array.draw_stride;
    reduce_blocks(cpu, job, wider, {0, 1});
  }
  if (joined < job.slices.count()) reduce_blocks(cpu, job, array, {joined, job.slices.count() - joined});
}

}  // namespace incerta::HWY_NAMESPACE::inline uncertainty
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline uncertainty {

HWY_EXPORT(reduce_entropy);
void reduce_entropy(Cpu cpu, const EntropyJob& job) { HWY_DYNAMIC_DISPATCH(reduce_entropy)(cpu, job); }

Index entropy_workspace_bytes(Index classes) {
  return workspace_for(Index{sizeof(double)} * classes + widest_step_bytes);
}

Index entropy_points_in_flight(Cpu /*cpu*/, Index classes) {
  constexpr Index fewest_points = 32;
  constexpr Index scores_in_flight = 1 << 17;
  return std::max(fewest_points, scores_in_flight / classes);
}

}  // namespace incerta::inline uncertainty
#endif
