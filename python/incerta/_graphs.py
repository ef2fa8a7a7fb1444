"""Graphs, from whatever holds their edges."""

import os
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from . import _core
from ._devices import CPU, Device, device_of, host_numbers, require_shape
from ._errors import refuse
from ._frameworks import Array, on_host
from ._progress import Progress
from ._tables import as_frame, is_path, reading_of

END_NAMES = (("source", "target"), ("src", "dst"), ("from", "to"))


def is_sparse(value: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def require_square(matrix: Any, name: str) -> int:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise refuse(name, f"has the shape {matrix.shape}, but must be square and not empty", "wrong_shape")
    return matrix.shape[0]


class Labelled:
    """Nodes or states that count from 0, and may have ids."""

    ids: Array
    _size: int

    def _take_ids(self, ids: tuple[Array, list[str]], labels: Array = None) -> None:
        """Takes the library's ids, or else `labels` that only Python knows."""
        numbers, text = ids
        if text:
            self.ids = np.array(text, object)
        elif len(numbers):
            self.ids = numbers.view(np.int64) if numbers.max() < 2**63 else numbers
        else:
            self.ids = labels

    @cached_property
    def _indices_by_id(self) -> dict[object, int]:
        return {name: index for index, name in enumerate(self.ids.tolist())}

    def _indices(self, wanted: Any, name: str) -> Array:
        """The index of one id or of each, or without ids the numbers themselves. Bools are a mask, unless ids are."""
        if np.isscalar(wanted):
            wanted = [wanted]
        listed = on_host(wanted) if hasattr(wanted, "shape") else list(wanted)
        if np.asarray(listed).dtype == bool and getattr(self.ids, "dtype", None) != np.bool_:
            return np.flatnonzero(require_shape(np.asarray(listed), f"{name}, a mask,", (self._size,)))
        if self.ids is not None:
            try:
                return np.array([self._indices_by_id[one] for one in listed], np.int64)
            except KeyError as error:
                raise refuse(name, f"has the unknown id {error}") from None
        indices = host_numbers(listed, name, 1, "int64")
        if (outside := indices[(indices < 0) | (indices >= self._size)]).size:
            raise refuse(name, f"has {outside[0]}, which is not from 0 to {self._size - 1}", "out_of_range")
        return indices

    def _vectors(self, on: Device, values: Any, name: str, axes: int | None = 1) -> Array:
        """An array over the nodes, from one or from a dict or a pandas Series of some ids and their values."""
        if not hasattr(values, "items"):
            return on.reals(values, name, axes)
        pairs = list(values.items())
        vector = np.zeros(self._size)
        amounts = CPU.reals([amount for _, amount in pairs], name, 1)
        np.add.at(vector, self._indices([one for one, _ in pairs], name), amounts)
        return on.upload(vector)


class Graph(Labelled):
    """A directed graph, built once for any number of rankings. Parallel edges add up, and self-loops count.

    Args:
        edges: A square SciPy sparse matrix, whose entry [i, j] weighs the edge from i to j; an array [edges, 2] or a
            tuple (sources, targets) of nodes that count from 0; a data frame of ids; or the path of a Parquet file, or
            of any graph that the command reads.
        weights: For arrays, a weight for each edge.
        nodes: For arrays, the number of nodes. By default it is one more than the greatest.
        source: With `target`, a frame's or a file's columns, unless they have these very names or are the only two.
        weight: The column of weights. In a frame it is by default "weight", if there is one.
        weighted: False ignores a matrix's, a frame's or a file's weights.
        undirected: Adds the reverse of every edge.
        device: "cpu", "cuda" or "cuda:N". By default, that of the arrays.
        text_format: For a path, `text_ids` and the keywords of `TextFormat`.

    Attributes:
        ids: Each node's id, rising, for a frame or a file; otherwise None.
    """

    def __init__(
        self,
        edges: Any,
        *,
        weights: Array = None,
        nodes: int | None = None,
        source: str | None = None,
        target: str | None = None,
        weight: str | None = None,
        weighted: bool | None = None,
        undirected: bool | None = None,
        device: str | None = None,
        progress: Progress = None,
        **text_format: Any,
    ) -> None:
        on = self._on = device_of(edges, device)
        if is_path(edges) and os.fspath(edges).lower().endswith((".parquet", ".pq")):
            import pandas

            edges = pandas.read_parquet(edges)
        frame = as_frame(edges)
        has_columns = frame is not None or is_path(edges)
        if text_format and not is_path(edges):
            raise TypeError(f"unexpected keyword argument {next(iter(text_format))!r}")
        if (has_columns or is_sparse(edges)) and (weights is not None or nodes is not None):
            raise refuse("weights", "and nodes are for arrays of edges; name a column with weight", "usage")
        if not has_columns and (source, target, weight) != (None, None, None):
            raise refuse("source,", "target and weight name the columns of a frame or a file", "usage")

        labels = None
        if is_path(edges):
            options: dict[str, object] = {"source": source, "target": target, "weight": weight, "weighted": weighted}
            options |= {"undirected": undirected, "text_ids": text_format.pop("text_ids", None)}
            built = _core.graph_from_file(on.pool, os.fsencode(edges), options, reading_of(text_format, progress))
        elif frame is not None:
            built, labels = build_from_frame(on, frame, source, target, weight, weighted, undirected)
        elif is_sparse(edges):
            built = build_from_matrix(on, edges, weighted, undirected)
        else:
            options = {"weights": None if weighted is False else on.reals(weights, "weights", 1)}
            options |= {"nodes": nodes, "undirected": undirected}
            built = _core.graph_from_edges(on.pool, *ends_of(on, edges), options)
        self._graph, self._size, edge_count, ids = built
        self.nodes: int = self._size
        self.edges: int = edge_count
        self._take_ids(ids, labels)

    def __repr__(self) -> str:
        return f"<incerta.Graph of {self.nodes} nodes and {self.edges} edges>"


def ends_of(on: Device, edges: Any) -> tuple[Array, Array]:
    if isinstance(edges, tuple) and len(edges) == 2:
        return on.integers(edges[0], "sources", 1), on.integers(edges[1], "targets", 1)
    if hasattr(edges, "shape"):
        pairs = edges
    elif isinstance(edges, list | tuple | set | Iterator):
        pairs = np.asarray(list(edges))
        if pairs.dtype.kind in "UO":
            raise refuse("edges", "must be pairs of numbers; put other ids in a data frame", "wrong_type")
    else:
        advice = "give a sparse matrix, edges, a path, or a frame such as networkx.to_pandas_edgelist makes"
        raise refuse("edges", f"is a {type(edges).__name__} of {type(edges).__module__}: {advice}", "wrong_type")
    if len(pairs.shape) != 2 or pairs.shape[1] != 2:
        advice = "give [edges, 2], a tuple (sources, targets), or an adjacency matrix as scipy.sparse.csr_array"
        raise refuse("edges", f"has the shape {tuple(pairs.shape)}: {advice}", "wrong_shape")
    return on.integers(pairs[:, 0], "sources"), on.integers(pairs[:, 1], "targets")


def build_from_matrix(on: Device, matrix: Any, weighted: bool | None, undirected: bool | None) -> Any:
    nodes = require_square(matrix, "the matrix")
    if matrix.format not in ("csr", "csc", "coo"):
        matrix = matrix.tocsr()
    if weighted is False:
        matrix = matrix != 0
    values = matrix.data
    # A graph whose edges weigh alike takes a third of the memory, and ranks faster.
    is_uniform = values.size == 0 or (0 < values[0] == values[-1] < np.inf and values.min() == values.max())
    options = {"nodes": nodes, "weights": None if is_uniform else on.reals(values, "weights"), "undirected": undirected}
    if matrix.format == "coo":
        return _core.graph_from_edges(on.pool, on.integers(matrix.row, "row"), on.integers(matrix.col, "col"), options)
    arrays = on.integers(matrix.indptr, "indptr"), on.integers(matrix.indices, "indices")
    return _core.graph_from_csr(on.pool, *arrays, options | {"reversed": matrix.format == "csc"})


def end_columns(columns: list[Any], source: Any, target: Any, weight: Any) -> tuple[Any, Any]:
    if source is not None and target is not None:
        return source, target
    if source is None and target is None:
        by_name = {str(column).lower(): column for column in columns}
        for first, second in END_NAMES:
            if first in by_name and second in by_name:
                return by_name[first], by_name[second]
        if len(others := [column for column in columns if column != weight]) == 2:
            return others[0], others[1]
    raise refuse("source", f"and target must say which of the columns {columns[:20]} hold an edge's ends", "usage")


def build_from_frame(
    on: Device, frame: Any, source: Any, target: Any, weight: Any, weighted: bool | None, undirected: bool | None
) -> tuple[Any, Array]:
    """The built graph, and its ids unless the library has them."""
    import pandas

    columns = list(frame.columns)
    if weight is None:
        weight = next((column for column in columns if str(column).lower() == "weight"), None)
    if weighted and weight is None:
        raise refuse("weight", f"must say which of the columns {columns[:20]} holds the weights", "usage")
    source, target = end_columns(columns, source, target, weight)
    for name in (source, target) if weight is None else (source, target, weight):
        if columns.count(name) != 1:
            raise refuse("the frame", f"has {columns.count(name)} columns named {name!r}", column=str(name))
        if (gaps := np.flatnonzero(frame[name].isna())).size:
            raise refuse(f"column {name!r}", f"has no value at row {gaps[0]}", row=int(gaps[0]), column=str(name))
    weights = None if weight is None or weighted is False else CPU.reals(frame[weight], f"column {weight!r}")
    ends = frame[source], frame[target]
    if all(end.dtype.kind in "iu" and not (end < 0).any() for end in ends):
        numbers = [np.ascontiguousarray(end.to_numpy(np.uint64)) for end in ends]
        return _core.graph_from_numbers(on.pool, *numbers, {"weights": weights, "undirected": undirected}), None
    codes, ids = pandas.concat(ends, ignore_index=True).factorize(sort=True)
    options = {"nodes": len(ids), "weights": on.reals(weights, "weights"), "undirected": undirected}
    arrays = on.upload(codes[: len(frame)]), on.upload(codes[len(frame) :])
    return _core.graph_from_edges(on.pool, *arrays, options), np.asarray(ids)
