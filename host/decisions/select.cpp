#include "host/calibration/checks.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/memory/machine_limits.hpp"
#include "host/core/tiles.hpp"
#include "incerta/pagerank.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/core/transpose.hpp"
#include "kernels/decisions/novelty.hpp"

namespace incerta {
namespace {

std::vector<Pick> highest_scores(Context& ctx, const Array<double>& scores, Index count) {
  const Array<std::int32_t> points(ctx, {count});
  const Array<double> values(ctx, {count});
  top_k(ctx, scores, points, values);
  const std::vector<double> best = download(ctx, values);
  std::vector<Pick> picks;
  for (const Index point : download(ctx, points)) picks.push_back({point, best[picks.size()], best[picks.size()]});
  return picks;
}

// `fill(backend, deviations)` writes the draws as [points, width, draws].
template <class Fill>
std::vector<Pick> pick_points(Context& ctx, const Array<double>& scores, Index draws, Index width,
                              const SelectOptions& options, const Fill& fill) {
  const Index points = scores.size();
  ctx.check();
  require_between("count", options.count, 0, points);
  if (!options.diverse || options.count <= 1) return highest_scores(ctx, scores, options.count);
  require_between("draws times classes", draws * width, 1, INT32_MAX);
  if (ctx.backend() == Backend::cpu)
    require_host_memory("a diverse batch", 8.0 * static_cast<double>(points * width * draws));
  const Array<double, 3> deviations(ctx, {points, width, draws});
  const Array<Pick> picks(ctx, {options.count});
  dispatch(ctx, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* best = frame.take<GainArgMax>(1);
    Novelty novelty{.points = points,
                    .draws = static_cast<int>(draws),
                    .width = static_cast<int>(width),
                    .deviations = deviations.data,
                    .scores = scores.data,
                    .squares = frame.take<double>(points),
                    .gains = frame.take<double>(points),
                    .last = nullptr};
    fill(backend, deviations);
    for (Index i = 0; i < options.count; ++i) {
      update_novelty(backend, novelty);
      reduce_indices(backend, points, GainAt{novelty.gains}, best);
      for_each_index(backend, 1, RecordPick{best, scores.data, picks.data + i});
      novelty.last = picks.data + i;
      report_progress(options.progress, static_cast<double>(i + 1) / static_cast<double>(options.count));
    }
  });
  return download(ctx, picks);
}

}  // namespace

std::vector<Pick> select_points(Context& ctx, const Input<3>& draws, Scores scores, const SelectOptions& options) {
  require(!is_sigmoid(scores), "give a score for each class, such as [0, z] for the sigmoid logit z");
  const Array<double> information(ctx, {draws.shape[1]});
  decompose_entropy(ctx, draws, scores, {.epistemic = information});
  return pick_points(
      ctx, information, draws.shape[0], draws.shape[2], options, [&](auto backend, const View<double, 3>& to) {
        const View<double, 3> transposed(to.data, draws.shape, {1, to.strides[0], to.strides[1]}, to.device);
        for_each_index(backend, draws.shape[0] * draws.shape[1],
                       Normalise{.draws = draws, .scores = scores, .power = 1, .probabilities = transposed});
      });
}

std::vector<Pick> select_points(Context& ctx, const Input<2>& means, const SelectOptions& options) {
  const Array<double> variance(ctx, {means.shape[1]});
  decompose_variance(ctx, {means}, {.epistemic = variance});
  return pick_points(ctx, variance, means.shape[0], 1, options,
                     [&](auto backend, const View<double, 3>& to) { transpose(backend, means, to.data); });
}

}  // namespace incerta
