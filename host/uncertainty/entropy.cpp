#include "host/core/overlap.hpp"
#include "host/uncertainty/across_ranks.hpp"
#include "host/uncertainty/checked_calls.hpp"
#include "host/uncertainty/reductions.hpp"

namespace incerta::inline uncertainty {
namespace {

Index checked_classes(Index classes) {
  require_between("the number of classes", classes, 1, Index{1} << 30);
  return classes;
}

}  // namespace

void require_outputs(const Context& ctx, const EntropyOutputs& outputs, Index points, Index classes) {
  require_output(ctx, "total", outputs.total, {points});
  require_output(ctx, "aleatoric", outputs.aleatoric, {points});
  require_output(ctx, "epistemic", outputs.epistemic, {points});
  require_output(ctx, "mean", outputs.mean, {points, classes});
}

}  // namespace incerta::inline uncertainty

namespace incerta {

void decompose_entropy(Context& ctx, const Input<3>& draws, Scores scores, const EntropyOutputs& outputs,
                       const DrawOptions& options) {
  require_input(ctx, "draws", draws, draws.shape);
  require_outputs(ctx, outputs, draws.shape[1], checked_classes(draws.shape[2]));
  require_apart({{"total", outputs.total},
                 {"aleatoric", outputs.aleatoric},
                 {"epistemic", outputs.epistemic},
                 {"mean", outputs.mean}},
                {{"draws", draws}});
  decompose_checked(ctx, EntropyReduction{draws, scores, options.precision}, options.weights, outputs);
}

EntropyAccumulator::EntropyAccumulator(Context& ctx, Index points, Index classes)
    : points_(points), classes_(checked_classes(classes)), summary_(empty_summary(ctx, points, classes + 1)) {}

void EntropyAccumulator::add(Context& ctx, const Input<3>& draws, Scores scores, const DrawOptions& options) {
  require_input(ctx, "draws", draws, {draws.shape[0], points_, classes_});
  add_batch(ctx, EntropyReduction{draws, scores, options.precision}, options.weights,
            summary_in(ctx, summary_, points_, classes_ + 1));
}

void EntropyAccumulator::merge(Context& ctx, const EntropyAccumulator& other) {
  require(other.points_ == points_ && other.classes_ == classes_, "accumulators of different shapes cannot merge");
  const Summary from = summary_in(ctx, other.summary_, points_, classes_ + 1);
  const Summary into = summary_in(ctx, summary_, points_, classes_ + 1);
  merge_accumulators<EntropyReduction>(ctx, from, into);
}

void EntropyAccumulator::merge(Context& ctx, Communicator& communicator) {
  communicator.together([&] {
    ctx.check();
    merge_across<EntropyReduction>(ctx, communicator, summary_in(ctx, summary_, points_, classes_ + 1));
  });
}

void EntropyAccumulator::result(Context& ctx, const EntropyOutputs& outputs) const {
  require_outputs(ctx, outputs, points_, classes_);
  write_result<EntropyReduction>(ctx, summary_in(ctx, summary_, points_, classes_ + 1), outputs);
}

}  // namespace incerta
