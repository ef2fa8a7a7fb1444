#include <algorithm>

#include "incerta/array.hpp"
#include "incerta/long_run.hpp"

namespace incerta {

ChainAnalysis analyze_chain(Context& ctx, const Chain& chain, const AnalysisOptions& options) {
  ChainAnalysis analysis;
  analysis.classes = closed_classes(chain);
  const auto add_to_accuracy = [&total = analysis.accuracy](const SolveResult& part) {
    total.iterations += part.iterations;
    total.residual = std::max(total.residual, part.residual);
    total.error_bound = std::max(total.error_bound, part.error_bound);
    total.converged = total.converged && part.converged;
    total.stopped_by = std::min(total.stopped_by, part.stopped_by);
  };
  const Array<double> values(ctx, {chain.states()});
  const auto solution = [&](const SolveResult& part) {
    add_to_accuracy(part);
    return download(ctx, values);
  };

  analysis.stationary = solution(stationary(ctx, chain, values, options.solve));
  if (!options.targets.empty())
    analysis.hitting_times =
        solution(hitting_times(ctx, chain, *on_device(ctx, options.targets), values, options.solve));
  const bool has_transients = std::ssize(analysis.classes.members) < chain.states();
  if (has_transients) analysis.absorption_times = solution(absorption_times(ctx, chain, values, options.solve));

  if (!options.absorption.value_or(has_transients)) return analysis;
  try {
    add_to_accuracy(absorption(ctx, chain, analysis.absorption, options.solve));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory || options.absorption) throw;
    analysis.absorption_failure = error.what();
  }
  return analysis;
}

}  // namespace incerta
