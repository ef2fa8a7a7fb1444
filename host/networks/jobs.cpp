#include "incerta/backend_choice.hpp"
#include "incerta/fit.hpp"

namespace incerta {

Job sampling_job(const NetworkSpec& spec, Index chains, Index points, Index inputs) {
  double weights = 0;
  auto width = static_cast<double>(inputs);
  for (const Index units : spec.hidden) {
    weights += width * static_cast<double>(units);
    width = static_cast<double>(units);
  }
  return {JobKind::sampling, static_cast<double>(chains) * static_cast<double>(points) * (weights + width)};
}

// A minibatch does not grow with the table, so only many nets fill a GPU.
Job fitting_job(const NetworkSpec& spec, const FitOptions& options, Index points, Index inputs) {
  const bool takes_whole_table =
      options.method == Method::nuts || (options.method == Method::automatic && spec.hidden.empty());
  const Index chains = options.chains.value_or(4);
  return takes_whole_table ? sampling_job(spec, chains, points, inputs)
                           : Job{JobKind::training, static_cast<double>(chains)};
}

}  // namespace incerta
