#include "python/src/shared.hpp"

namespace incerta::python {

INCERTA_FIELDS(GaussianDraws, mean, variance, log_variance);

/// The arrays for a `ThreeWaySplit`.
struct ThreeWayOutputs {
  View<double> total;
  View<double> aleatoric;
  View<double> epistemic;
  View<double> disagreement;
  View<double, 2> mean;
};
INCERTA_FIELDS(ThreeWayOutputs, total, aleatoric, epistemic, disagreement, mean);

namespace {

template <class Decompose>
void split_three_ways(Context& ctx, Measure measure, ModelSet set, const ThreeWayOutputs& outputs,
                      const Decompose& decompose) {
  const Index models = std::ssize(set.names);
  const ModelParts parts(ctx, measure, models, outputs.mean.shape[0], outputs.mean.shape[1]);
  for (Index model = 0; model < models; ++model) {
    try {
      decompose(parts, model);
    } catch (const Error& error) {
      std::vector<Coordinate> place = error.place();
      place.insert(place.begin(), {"model", model});
      throw Error(error.code(), error.cause(), place, {error.reason(), error.argument()});
    }
  }
  const ThreeWaySplit split = parts.combine(ctx, std::move(set));
  copy(ctx, split.total, outputs.total);
  copy(ctx, split.aleatoric, outputs.aleatoric);
  copy(ctx, split.epistemic, outputs.epistemic);
  copy(ctx, split.disagreement, outputs.disagreement);
  copy(ctx, split.mean, outputs.mean);
}

void split_models_entropy(Context& ctx, const std::vector<Draws>& draws, Scores scores, ModelSet set,
                          const ThreeWayOutputs& outputs) {
  split_three_ways(ctx, Measure::entropy, std::move(set), outputs, [&](const ModelParts& parts, Index model) {
    decompose_entropy(ctx, draws.at(model), scores, parts.entropy_outputs(model));
  });
}

void split_models_variance(Context& ctx, const std::vector<GaussianDraws>& draws, ModelSet set,
                           const ThreeWayOutputs& outputs) {
  split_three_ways(ctx, Measure::variance, std::move(set), outputs, [&](const ModelParts& parts, Index model) {
    decompose_variance(ctx, draws.at(model), parts.variance_outputs(model));
  });
}

}  // namespace

void define_uncertainty(nb::module_& module) {
  define(module, "decompose_entropy", decompose_entropy, {"draws", "scores"});
  define(module, "decompose_variance", decompose_variance);
  define(module, "split_models_entropy", split_models_entropy, {"draws", "scores"});
  define(module, "split_models_variance", split_models_variance);

  define(
      module, "entropy_accumulator",
      +[](Context& ctx, Index points, Index classes) { return EntropyAccumulator(ctx, points, classes); });
  define(module, "add_entropy",
         +[](Context& ctx, Held<EntropyAccumulator> sums, const Draws& draws, Scores scores,
             const DrawOptions& options) { sums->add(ctx, draws, scores, options); },
         {"", "draws", "scores"});
  define(
      module, "entropy_so_far",
      +[](Context& ctx, Held<const EntropyAccumulator> sums, const EntropyOutputs& to) { sums->result(ctx, to); });

  define(
      module, "variance_accumulator", +[](Context& ctx, Index points) { return VarianceAccumulator(ctx, points); });
  define(
      module, "add_variance",
      +[](Context& ctx, Held<VarianceAccumulator> sums, const GaussianDraws& draws, const DrawOptions& options) {
        sums->add(ctx, draws, options);
      });
  define(
      module, "variance_so_far",
      +[](Context& ctx, Held<const VarianceAccumulator> sums, const VarianceOutputs& to) { sums->result(ctx, to); });
}

}  // namespace incerta::python
