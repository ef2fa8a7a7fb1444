"""Markov chains: moving along one, and where it ends up."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from . import _core
from ._devices import CPU, Device, count_of, device_of
from ._errors import refuse, warn_unconverged
from ._frameworks import Array, to_numpy
from ._graphs import Labelled, is_sparse, require_square
from ._progress import Progress, Reporter
from ._tables import as_frame, is_path, reading_of

SolveMethod = Literal["auto", "direct", "iterative"]


class Chain(Labelled):
    """A Markov chain, built once for any number of calls. Each function here also takes whatever makes one.

    Args:
        matrix: Entry [i, j] is the probability of a step from i to j. It is an array, a SciPy sparse matrix, a frame
            with the states as its index and columns, or the path of any chain that the command reads.
        normalize: Takes counts, or rows on any scale.
        absorb_dead_ends: Makes a state with an empty row absorbing, instead of refusing it.
        text_format: For a path, `lines`, `text_ids` and the keywords of `TextFormat`.

    Attributes:
        ids: Each state's name, for a frame, a file or an estimate; otherwise None.
    """

    def __init__(
        self,
        matrix: Any,
        *,
        normalize: bool = False,
        absorb_dead_ends: bool = False,
        device: str | None = None,
        **text_format: Any,
    ) -> None:
        on = device_of(matrix, device)
        options: dict[str, Any] = {"normalize": normalize, "absorb_dead_ends": absorb_dead_ends}
        if is_path(matrix):
            options = {"chain": options} | {name: text_format.pop(name, None) for name in ("lines", "text_ids")}
            self._hold(on, _core.chain_from_file(on.pool, os.fsencode(matrix), options, reading_of(text_format)))
        elif text_format:
            raise TypeError(f"unexpected keyword argument {next(iter(text_format))!r}")
        elif is_sparse(matrix):
            options["states"] = require_square(matrix, "matrix")
            rows = matrix.tocsr()
            arrays = on.integers(rows.indptr, "indptr"), on.integers(rows.indices, "indices")
            self._hold(on, _core.chain_from_csr(on.pool, *arrays, on.reals(rows.data, "matrix"), options))
        elif (frame := as_frame(matrix)) is not None:
            require_square(frame, "matrix")
            if not frame.index.is_unique or set(frame.index) != set(frame.columns):
                raise refuse("matrix", "must have each state once in its index, and once among its columns")
            values = on.reals(frame[list(frame.index)], "matrix", 2)
            self._hold(on, _core.chain_from_dense(on.pool, values, options), np.asarray(frame.index))
        else:
            self._hold(on, _core.chain_from_dense(on.pool, on.reals(matrix, "matrix", 2), options))

    def _hold(self, on: Device, built: Any, labels: Array = None) -> None:
        self._on = on
        self._chain, self._size, ids = built
        self.states: int = self._size
        self._take_ids(ids, labels)

    def transitions(self) -> Any:
        """The rescaled matrix, as a SciPy sparse array."""
        return sparse_array(_core.transitions(CPU.pool, self._chain), self.states, self.states)

    def __repr__(self) -> str:
        return f"<incerta.Chain of {self.states} states>"


def sparse_array(rows: dict[str, Array], *shape: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((rows["values"], rows["columns"], rows["offsets"]), shape)


def chain_of(chain: Any) -> tuple[Chain, Device]:
    built = chain if isinstance(chain, Chain) else Chain(chain)
    return built, built._on.current()


def estimate_chain(sequences: Iterable[Any], *, absorb_dead_ends: bool = False) -> Chain:
    """The maximum-likelihood chain for one sequence of observed states, or a list of them, which are its `ids`."""
    listed = sequences if hasattr(sequences, "shape") else list(sequences)
    first = next(iter(listed), "")
    each = [np.asarray(one) for one in listed] if np.ndim(first) > 0 else [np.asarray(listed)]
    observed = np.concatenate([one for one in each if one.size] or [np.zeros(0)])
    if (gaps := np.flatnonzero(observed != observed)).size:
        raise refuse("sequences", f"has no state at position {gaps[0]}", position=int(gaps[0]))
    ids, codes = np.unique(observed, return_inverse=True)
    offsets = np.cumsum([0, *map(len, each)])
    chain = Chain.__new__(Chain)
    chain._hold(CPU, _core.estimate_chain(CPU.pool, codes, offsets, {"absorb_dead_ends": absorb_dead_ends}), ids)
    return chain


def solve_options(method: SolveMethod, tolerance: float, progress: Progress) -> dict[str, object]:
    return {"method": method, "tolerance": tolerance, "progress": Reporter("solving", progress)}


def warn_unless_solved(result: dict[str, Any]) -> None:
    if not result["converged"]:
        warn_unconverged(f"the solution is only within {result['error_bound']:.2g}; try method='direct'")


def solve(function: Any, chain: Chain, on: Device, options: dict[str, object], *inputs: Array) -> Array:
    values = on.empty((chain.states,), "float64")
    warn_unless_solved(function(on.pool, chain._chain, *inputs, values, options))
    return on.result(values)


def stationary(
    chain: Any, *, method: SolveMethod = "auto", tolerance: float = 1e-6, progress: Progress = None
) -> Array:
    """[states]: the stationary distribution. With several closed classes, each one's part sums to 1."""
    return solve(_core.stationary, *chain_of(chain), solve_options(method, tolerance, progress))


def absorption_times(
    chain: Any, *, method: SolveMethod = "auto", tolerance: float = 1e-6, progress: Progress = None
) -> Array:
    """[states]: the expected steps until a closed class is entered."""
    return solve(_core.absorption_times, *chain_of(chain), solve_options(method, tolerance, progress))


def hitting_times(
    chain: Any, targets: Any, *, method: SolveMethod = "auto", tolerance: float = 1e-6, progress: Progress = None
) -> Array:
    """[states]: the expected steps until one of the `targets` is entered, or infinity where that may never happen."""
    chain, on = chain_of(chain)
    indices = on.upload(chain._indices(targets, "targets"))
    return solve(_core.hitting_times, chain, on, solve_options(method, tolerance, progress), indices)


def absorption(chain: Any, *, method: SolveMethod = "auto", tolerance: float = 1e-6, progress: Progress = None) -> Any:
    """A SciPy sparse array [states, classes]: the probability of ending in each of the `closed_classes`."""
    chain, on = chain_of(chain)
    result, rows, classes = _core.absorption(on.pool, chain._chain, solve_options(method, tolerance, progress))
    warn_unless_solved(result)
    return sparse_array(rows, chain.states, classes)


def closed_classes(chain: Any) -> tuple[Array, Array]:
    """Each state's closed class, or -1 if it is transient, and each class's period."""
    chain, on = chain_of(chain)
    found = _core.closed_classes(on.pool, chain._chain)
    return on.from_host(found["class_of"]), on.from_host(found["periods"])


def advance(chain: Any, distribution: Any, steps: int = 1, *, progress: Progress = None) -> Array:
    """`distribution` times P^steps. That is [states], [distributions, states], or a dict of states and weights."""
    chain, on = chain_of(chain)
    before = chain._vectors(on, distribution, "distribution", None)
    if before.ndim not in (1, 2):
        raise refuse("distribution", "must be [states] or [distributions, states]", "wrong_shape")
    after = on.empty(before.shape, "float64")
    run = _core.advance if before.ndim == 2 else _core.advance_one
    run(on.pool, chain._chain, before, steps, after, {"progress": Reporter("advancing", progress)})
    return on.result(after)


def simulate(chain: Any, starts: Any | Sequence[Any], steps: int, *, seed: int = 0) -> Array:
    """[starts, steps + 1]: a walk from each of the states in `starts`; or [steps + 1] from one state."""
    chain, on = chain_of(chain)
    indices = chain._indices(starts, "starts")
    paths = on.empty((len(indices), count_of(steps, "steps", 0) + 1), "int32")
    _core.simulate(on.pool, chain._chain, on.upload(indices), paths, {"seed": seed})
    walks = on.result(paths) if chain.ids is None else chain.ids[to_numpy(paths)]
    return walks[0] if np.isscalar(starts) else walks
