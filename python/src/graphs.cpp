// Graphs, Markov chains and search.

#include "python/src/shared.hpp"

namespace incerta::python {

INCERTA_FIELDS(GraphOptions, nodes, weights, undirected, reversed);
INCERTA_FIELDS(io::EdgeOptions, weighted, source, target, weight, text_ids, undirected);
INCERTA_FIELDS(PageRankOptions, damping, tolerance, personalization, max_iterations, progress, start);
INCERTA_FIELDS(PageRankResult, iterations, error_bound, converged);
INCERTA_FIELDS(QueryOptions, damping, tolerance, weights);
INCERTA_FIELDS(ChainOptions, states, normalize, absorb_dead_ends);
INCERTA_FIELDS(io::ChainFileOptions, lines, text_ids, chain);
INCERTA_FIELDS(SparseRows, offsets, columns, values);
INCERTA_FIELDS(ClosedClasses, class_of, periods);
INCERTA_WORDS(SolveMethod, automatic, direct, iterative);
INCERTA_FIELDS(SolveOptions, method, tolerance, max_iterations, progress);
INCERTA_FIELDS(SolveResult, error_bound, converged);
INCERTA_FIELDS(SimulateOptions, seed);
INCERTA_FIELDS(io::SearchOptions, any, link_share);
INCERTA_FIELDS(io::SearchHit, id, title, relevance, pagerank, relevance_part, pagerank_part);

namespace {

using HeldGraph = Held<const io::LabelledGraph>;
using HeldChain = Held<const Chain>;

auto graph_for_python(io::LabelledGraph graph) {
  const Index nodes = graph.nodes();
  const Index edges = graph.edges();
  auto ids = ids_for_python(graph.ids);
  return std::tuple(std::move(graph), nodes, edges, std::move(ids));
}

auto graph_from_edges(Context& ctx, const Input<1>& sources, const Input<1>& targets, const GraphOptions& options) {
  return graph_for_python({Graph::from_edges(ctx, sources, targets, options), {}});
}

auto graph_from_csr(Context& ctx, const Input<1>& offsets, const Input<1>& targets, const GraphOptions& options) {
  return graph_for_python({Graph::from_csr(ctx, offsets, targets, options), {}});
}

auto graph_from_numbers(Context& ctx, const View<const std::uint64_t>& sources,
                        const View<const std::uint64_t>& targets, const GraphOptions& options) {
  return graph_for_python(io::graph_from_ids(ctx, std::span(sources.data, sources.size()),
                                             std::span(targets.data, targets.size()), options));
}

auto graph_from_file(Context& ctx, const std::string& path, const io::EdgeOptions& options,
                     const io::ReadOptions& reading) {
  return graph_for_python(io::read_graph(ctx, path, options, reading));
}

void define_pagerank(nb::module_& module) {
  define(module, "graph_from_edges", graph_from_edges);
  define(module, "graph_from_csr", graph_from_csr);
  define(module, "graph_from_numbers", graph_from_numbers);
  define(module, "graph_from_file", graph_from_file);
  define(
      module, "pagerank", +[](Context& ctx, HeldGraph graph, const Output<1>& ranks, const PageRankOptions& options) {
        return pagerank(ctx, *graph, ranks, options);
      });
  define(
      module, "pagerank_each",
      +[](Context& ctx, HeldGraph graph, const Input<2>& personalizations, const Output<2>& ranks,
          const PageRankOptions& options) { return pagerank_each(ctx, *graph, personalizations, ranks, options); });
  define(
      module, "pagerank_top",
      +[](Context& ctx, HeldGraph graph, const Input<1>& seeds, const View<std::int32_t>& best, const Output<1>& scores,
          const QueryOptions& options) { return pagerank_top(ctx, *graph, seeds, best, scores, options); });
  define(
      module, "top_k",
      +[](Context& ctx, const Input<1>& scores, const View<std::int32_t>& best, const Output<1>& best_scores) {
        top_k(ctx, scores, best, best_scores);
      });
}

auto chain_for_python(Chain chain, const io::NodeIds& ids = {}) {
  const Index states = chain.states();
  return std::tuple(std::move(chain), states, ids_for_python(ids));
}

template <int Rank>
void advance_chain(Context& ctx, HeldChain chain, const Input<Rank>& before, Index steps, const Output<Rank>& after,
                   const ProgressOptions& options) {
  require_finished(advance(ctx, *chain, before, steps, after, options.progress));
}

void define_chains(nb::module_& module) {
  define(
      module, "chain_from_dense", +[](Context& ctx, const Input<2>& matrix, const ChainOptions& options) {
        return chain_for_python(Chain::from_dense(ctx, matrix, options));
      });
  define(
      module, "chain_from_csr",
      +[](Context& ctx, const Input<1>& offsets, const Input<1>& columns, const Input<1>& values,
          const ChainOptions& options) {
        return chain_for_python(Chain::from_csr(ctx, offsets, columns, values, options));
      });
  define(
      module, "chain_from_file",
      +[](Context& ctx, const std::string& path, const io::ChainFileOptions& options, const io::ReadOptions& reading) {
        const io::LabelledChain chain = io::read_chain(ctx, path, options, reading);
        return chain_for_python(chain, chain.ids);
      });
  define(
      module, "estimate_chain",
      +[](Context& ctx, const Input<1>& observed, const Input<1>& offsets, const ChainOptions& options) {
        return chain_for_python(Chain::estimate(ctx, observed, offsets, options));
      });
  define(
      module, "transitions", +[](Context& /*ctx*/, HeldChain chain) { return chain->transitions(); });
  define(
      module, "closed_classes", +[](Context& /*ctx*/, HeldChain chain) { return closed_classes(*chain); });
  define(
      module, "stationary", +[](Context& ctx, HeldChain chain, const Output<1>& to, const SolveOptions& options) {
        return stationary(ctx, *chain, to, options);
      });
  define(
      module, "absorption_times", +[](Context& ctx, HeldChain chain, const Output<1>& to, const SolveOptions& options) {
        return absorption_times(ctx, *chain, to, options);
      });
  define(
      module, "hitting_times",
      +[](Context& ctx, HeldChain chain, const Input<1>& targets, const Output<1>& to, const SolveOptions& options) {
        return hitting_times(ctx, *chain, targets, to, options);
      });
  define(
      module, "absorption", +[](Context& ctx, HeldChain chain, const SolveOptions& options) {
        SparseRows probabilities;
        const SolveResult result = absorption(ctx, *chain, probabilities, options);
        return std::tuple(result, std::move(probabilities), closed_classes(*chain).count());
      });
  define(module, "advance", advance_chain<2>, {"", "", "steps"});
  define(module, "advance_one", advance_chain<1>, {"", "", "steps"});
  define(
      module, "simulate",
      +[](Context& ctx, HeldChain chain, const Input<1>& starts, const View<std::int32_t, 2>& paths,
          const SimulateOptions& options) { simulate(ctx, *chain, starts, paths, options); });
}

io::SearchIndex index_documents(Context& ctx, const std::string& path, const std::optional<std::string>& links,
                                const io::ReadOptions& reading) {
  io::SearchIndex index(path, reading);
  if (links) index.rank_by_links(ctx, io::read_graph(ctx, *links, {}, reading));
  return index;
}

}  // namespace

void define_graphs(nb::module_& module) {
  define_pagerank(module);
  define_chains(module);
  define(module, "index_documents", index_documents);
  define(module, "search",
         +[](Context& /*ctx*/, Held<io::SearchIndex> index, const std::string& query,
             const io::SearchOptions& options) { return index->search(query, options); },
         {"", "query"});
}

}  // namespace incerta::python
