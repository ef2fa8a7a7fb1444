"""PageRank, to a proved bound on its error."""

from dataclasses import dataclass
from typing import Any

from . import _core
from ._devices import Device, count_of, device_of
from ._errors import refuse, warn_unconverged
from ._frameworks import Array, to_numpy
from ._graphs import Graph
from ._progress import Progress, Reporter


@dataclass(slots=True, eq=False)
class Ranking:
    """`scores[i]` is the rank of node `ids[i]`, or of node i if `ids` is None."""

    scores: Array
    ids: Array
    iterations: int
    error_bound: float
    """A proved bound on the L1 distance to the exact ranks."""
    converged: bool

    def top(self, count: int = 10) -> dict[Any, float]:
        """The best nodes and their scores, best first."""
        on = device_of(self.scores)
        scores = on.reals(self.scores, "scores", 1)
        best, values = empty_top(on, min(count_of(count, "count"), scores.shape[0]))
        _core.top_k(on.pool, scores, best, values)
        nodes, values = (to_numpy(array) for array in (best, values))
        return dict(zip((nodes if self.ids is None else self.ids[nodes]).tolist(), values.tolist()))


def empty_top(on: Device, count: int) -> tuple[Array, Array]:
    return on.empty((count,), "int32"), on.empty((count,), "float64")


def graph_of(graph: Any, progress: Progress, options: dict[str, Any]) -> Graph:
    if not isinstance(graph, Graph):
        return Graph(graph, progress=progress, **options)
    if options:
        raise TypeError(f"unexpected keyword argument {next(iter(options))!r} for a graph that is built already")
    return graph


def ranking_of(scores: Array, ids: Array, result: dict[str, Any]) -> Ranking:
    if not result["converged"]:
        warn_unconverged(f"the ranks are only within {result['error_bound']:.2g}, after {result['iterations']} steps")
    return Ranking(scores, ids, **result)


def pagerank(
    graph: Any,
    *,
    damping: float = 0.85,
    tolerance: float = 1e-6,
    personalization: Any = None,
    start: Any = None,
    max_iterations: int | None = None,
    progress: Progress = None,
    **graph_options: Any,
) -> Ranking:
    """Ranks a graph's nodes. The scores sum to 1, and a node without out-edges passes its rank to the teleport vector.

    Args:
        graph: A `Graph`, or what makes one with `graph_options`: a sparse matrix, edges, a frame or a path.
        damping: The probability of following a link.
        tolerance: The L1 distance to the exact ranks at which to stop.
        personalization: The teleport vector, on any scale: [nodes], or a dict of ids and weights. [vectors, nodes]
            gives a row of scores for each, and is faster than as many calls.
        start: A guess at the ranks, such as those of an earlier graph.
    """
    graph = graph_of(graph, progress, graph_options)
    on = graph._on.current()
    options = {
        "damping": damping,
        "tolerance": tolerance,
        "max_iterations": max_iterations,
        "progress": Reporter("ranking", progress),
    }
    if start is not None:
        options["start"] = graph._vectors(on, start, "start")
    teleports = None if personalization is None else graph._vectors(on, personalization, "personalization", None)
    if teleports is not None and teleports.ndim == 2:
        scores = on.empty((teleports.shape[0], graph.nodes), "float64")
        result = _core.pagerank_each(on.pool, graph._graph, teleports, scores, options)
    elif teleports is None or teleports.ndim == 1:
        options["personalization"] = teleports
        scores = on.empty((graph.nodes,), "float64")
        result = _core.pagerank(on.pool, graph._graph, scores, options)
    else:
        raise refuse("personalization", "must be [nodes] or [vectors, nodes]", "wrong_shape")
    return ranking_of(on.result(scores), graph.ids, result)


def pagerank_top(
    graph: Any, seeds: Any, count: int = 10, *, damping: float = 0.85, tolerance: float = 1e-4, **graph_options: Any
) -> Ranking:
    """The best `count` nodes by personalised PageRank, best first, with work that follows the answer and not the graph.

    `seeds` is a list of nodes or ids, or a dict of them and their weights. Build a `Graph` for many queries.
    """
    graph = graph_of(graph, None, graph_options)
    on = graph._on.current()
    options = {"damping": damping, "tolerance": tolerance}
    if isinstance(seeds, dict):
        options["weights"] = on.reals(list(seeds.values()), "seeds", 1)
    indices = graph._indices(seeds, "seeds")
    best, scores = empty_top(on, min(count_of(count, "count"), graph.nodes))
    result = _core.pagerank_top(on.pool, graph._graph, on.upload(indices), best, scores, options)
    nodes = to_numpy(best)
    nodes = nodes[nodes >= 0]
    return ranking_of(on.result(scores)[: len(nodes)], nodes if graph.ids is None else graph.ids[nodes], result)
