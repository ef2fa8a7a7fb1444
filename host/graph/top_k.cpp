#include "kernels/graph/top_k.hpp"

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/memory/memory_budget.hpp"
#include "host/core/overlap.hpp"
#include "incerta/pagerank.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {

void top_k(Context& ctx, const Input<1>& scores, const View<std::int32_t>& best, const Output<1>& best_scores,
           double memory) {
  require_input(ctx, "scores", scores, scores.shape);
  require_between("the number of scores", scores.size(), 0, INT32_MAX);
  require_view(ctx, "best", best, best.shape);
  require_between("the length of best", best.size(), 0, scores.size());
  require_output(ctx, "best_scores", best_scores, best.shape);
  require_apart({{"best", best}, {"best_scores", best_scores}}, {{"scores", scores}});
  if (best.size() == 0) return;
  const bool is_lean = !MemoryBudget(ctx, memory).affords(bytes_to_sort_a_score * static_cast<double>(scores.size()));
  dispatch(ctx, [&](auto backend) {
    find_top_k(backend, TopKJob{.scores = scores, .positions = best, .values = best_scores, .is_lean = is_lean});
    wait(backend);
  });
}

}  // namespace incerta
