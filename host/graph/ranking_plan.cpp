#include "host/graph/ranking_plan.hpp"

#include "host/core/dispatch.hpp"
#include "host/core/memory/memory_budget.hpp"
#include "host/graph/anderson.hpp"
#include "host/graph/graph.hpp"

namespace incerta::inline graph {
namespace {

template <class Real>
constexpr double unit_roundoff = std::numeric_limits<Real>::epsilon() / 2;

template <class Real>
ErrorBound bound_for(const Graph::Storage& graph, Type output, double damping) {
  constexpr Index roundings_outside_sums = 16;
  // All ranks must reach the same bound, and a sum over them takes an addition for each.
  const Index in_sums = graph.partition ? summation_depth + graph.partition->communicator->size()
                                        : std::min(summation_depth, 2 * std::max(graph.nodes(), graph.edges()));
  return {damping,
          {.outflow = unit_roundoff<Real>,
           .sum = static_cast<double>(in_sums + roundings_outside_sums) * unit_roundoff<double>,
           .output = output == Type::float32 ? unit_roundoff<float> : 0}};
}

bool has_locality(const Graph::Storage& graph) {
  return graph.cache->has_locality.get([&] {
    const LocalitySample own = sample_locality(graph);
    return (graph.partition ? graph.partition->communicator->sum(own) : own).suits_blocks();
  });
}

BlockedGraph blocks_of(Context& ctx, const Graph::Storage& graph) {
  Scratch temporary(ctx.allocator(), Scratch::Growth::none);
  const Array<NodeId> place_of_row(ctx, {graph.nodes()});
  const HaloRows* rows = graph.partition ? &graph.partition->rows : nullptr;
  BlockedGraph blocked{build_blocks(ctx, with_scratch(host_backend(ctx), temporary), graph, edges_by_row(ctx, graph),
                                    rows != nullptr ? rows->hub : -1, place_of_row.data)};
  if (rows == nullptr) return blocked;
  const auto place_of = [&](Index row) { return row >= 0 && graph.shares(row) != 0 ? place_of_row(row) : -1; };
  blocked.halo = {.sent = {ctx, rows->sent.shape}, .spare = place_of(rows->spare), .hub = place_of(rows->hub)};
  for (Index i = 0; i < rows->sent.size(); ++i) blocked.halo.sent(i) = place_of_row(rows->sent(i));
  return blocked;
}

}  // namespace

RankingPlan plan_ranking(Context& ctx, const Graph::Storage& graph, const RankingRequest& request,
                         const PageRankOptions& options) {
  // The bound that is sure to be reached is twice the floor.
  constexpr double most_rounding_share = 0.45;
  // With a damping so low that plain steps need fewer than this, building blocks would not pay.
  constexpr double fewest_steps_worth_blocks = 30;
  const ErrorBound in_floats = bound_for<float>(graph, request.output, options.damping);
  const bool floats = in_floats.floor() <= most_rounding_share * options.tolerance;
  RankingPlan plan{.gathers_floats = floats,
                   .bound = floats ? in_floats : bound_for<double>(graph, request.output, options.damping)};

  const auto rows = static_cast<double>(graph.nodes() + graph.bands.ghosts);
  const double least =
      rows * static_cast<double>(2 * (floats ? sizeof(float) : sizeof(double)) + request.inputs * sizeof(double));
  const double plain = least + rows * sizeof(double);
  const double history =
      static_cast<double>(graph.bands.core_rows()) * (StepHistory::arrays_to_mix - 1) * sizeof(double);
  const double accelerated = plain + (options.iterations ? 0 : history);
  const MemoryBudget budget(ctx, options.memory, rows * static_cast<double>(request.vectors) * sizeof(double));
  const auto affords = [&](double bytes) { return !on_any_rank(graph, !budget.affords(bytes)); };
  budget.require("ranking", least);
  plan.is_lean = !affords(accelerated);
  plan.accelerates = !options.iterations && !plan.is_lean;

  const bool is_slow = std::pow(options.damping, fewest_steps_worth_blocks) > options.tolerance;
  if (plan.accelerates && is_slow && options.max_iterations > 1 && !on_any_rank(graph, ctx.backend() != Backend::cpu) &&
      has_locality(graph) &&
      affords(accelerated + (graph.cache->blocks.is_made() ? 0 : bytes_to_build_blocks(graph)))) {
    plan.blocks = &graph.cache->blocks.get([&] { return blocks_of(ctx, graph); });
  }
  plan.shares_passes = request.vectors > 1 && plan.blocks == nullptr && affords(vectors_per_pass * accelerated);
  return plan;
}

}  // namespace incerta::inline graph

namespace incerta {

int vectors_at_once(Context& ctx, const Graph& graph, double memory) {
  // The caller's vector, its teleport vector, two of outflows, and the history.
  constexpr double per_node = (4 + StepHistory::arrays_to_mix) * sizeof(double);
  const bool fits = MemoryBudget(ctx, memory).affords(vectors_per_pass * per_node * static_cast<double>(graph.nodes()));
  return on_any_rank(graph.storage(), !fits) ? 1 : vectors_per_pass;
}

}  // namespace incerta
