"""Power iteration with GraphBLAS and with cuSPARSE, on the graph that incerta-bench saved.

A peer is told the first sweep at which its true L1 error is under 1e-6, so unlike incerta it proves nothing.
Building the matrix is not timed, on either side.
"""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import best_seconds, device_of, report
from frameworks import waiting

DAMPING, TOLERANCE = 0.85, 1e-6


def transition_matrix(sources: torch.Tensor, targets: torch.Tensor, nodes: int) -> torch.Tensor:
    values = DAMPING / torch.bincount(sources, minlength=nodes).double()
    columns = sources[targets.argsort(stable=True)]
    offsets = torch.nn.functional.pad(torch.bincount(targets, minlength=nodes).cumsum(0), (1, 0))
    with warnings.catch_warnings(action="ignore"):
        return torch.sparse_csr_tensor(offsets.int(), columns, values[columns], (nodes, nodes))


def iterate(matrix: torch.Tensor, sweeps: int, ranks: torch.Tensor | None = None) -> torch.Tensor:
    """On a GPU, torch's sparse product is cusparseSpMV."""
    nodes = matrix.shape[0]
    if ranks is None:
        ranks = torch.full((nodes,), 1 / nodes, dtype=matrix.dtype, device=matrix.device)
    for _ in range(sweeps):
        ranks = matrix @ ranks
        ranks += (1 - ranks.sum()) / nodes
    return ranks


def exact_ranks(matrix: torch.Tensor) -> torch.Tensor:
    ranks = iterate(matrix, 0)
    while True:
        ranks, before = iterate(matrix, 1, ranks), ranks
        if (ranks - before).abs().sum() / (1 - DAMPING) < 1e-10:
            return ranks


def graphblas_solver(sources: Any, targets: Any, nodes: int, real: type) -> Callable[[int], Any]:
    import graphblas as gb

    incoming = gb.Matrix.from_coo(targets, sources, True, nrows=nodes, ncols=nodes)
    degrees = np.bincount(sources, minlength=nodes)
    shares = gb.Vector.from_dense(np.where(degrees > 0, DAMPING / np.maximum(degrees, 1), 0).astype(real))
    links_out = gb.Vector.from_dense((degrees > 0).astype(real))

    def solve(sweeps: int) -> Any:
        ranks = gb.Vector.from_scalar(1 / nodes, nodes, dtype=real)
        outflows = gb.Vector(real, nodes)
        for _ in range(sweeps):
            following = DAMPING * ranks.inner(links_out, gb.semiring.plus_times["FP64"]).new().value
            outflows << ranks.ewise_mult(shares, gb.binary.times)
            ranks[:] = real((1 - following) / nodes)
            ranks(gb.binary.plus) << incoming.mxv(outflows, gb.semiring.plus_second[shares.dtype])
        return ranks

    return solve


def pagerank(workload: str) -> None:
    device, name = device_of(workload), workload.split("/")[2]
    nodes = 2 ** int(name[-2:])
    ends = np.fromfile(Path(os.environ["INCERTA_BENCH_DATA"], name + ".i32"), np.int32).reshape(2, -1)
    on_device = torch.from_numpy(ends).to(device)
    matrix = transition_matrix(on_device[0], on_device[1], nodes)
    exact = exact_ranks(matrix)

    def is_close(ranks: Any) -> bool:
        return bool((torch.as_tensor(ranks).double() - exact).abs().sum() <= TOLERANCE)

    sweeps, ranks = 0, iterate(matrix, 0)
    while not is_close(ranks):
        sweeps, ranks = sweeps + 1, iterate(matrix, 1, ranks)

    # Float32 may need a sweep or two more, and is left out if that is not enough.
    for real in (np.float32, np.float64):
        if device == "cuda":
            typed = matrix.to(torch.float32) if real is np.float32 else matrix
            runs = [waiting(device, iterate, typed, sweeps + extra) for extra in range(3)]
            enough = next((run for run in runs if is_close(run())), None)
        else:
            solve = graphblas_solver(ends[0], ends[1], nodes, real)
            runs = [waiting(device, solve, sweeps + extra) for extra in range(3)]
            enough = next((run for run in runs if is_close(run().to_dense())), None)
        if enough is not None:
            peer = "cuSPARSE" if device == "cuda" else "GraphBLAS"
            report(workload, f"{peer} {real.__name__}, {sweeps + runs.index(enough)} sweeps", best_seconds(enough))
