"""From a Matrix Market file to ranks: SciPy's read, build and solve.

It is told when to stop, and unlike incerta it neither sorts nor writes its ranks, nor starts a process.
"""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from common import best_seconds, report

DAMPING, TOLERANCE = 0.85, 1e-6


def read_and_build(path: Path, real: type, pull: bool) -> tuple[Any, Any]:
    links = scipy.io.mmread(path, spmatrix=False).astype(real, copy=False)
    degrees = np.bincount(links.row, minlength=links.shape[0])
    shares: Any = np.where(degrees > 0, DAMPING / np.maximum(degrees, 1), 0).astype(real)
    return (links.T.tocsr() if pull else links.tocsr().T), shares


def iterate(incoming: Any, shares: Any, sweeps: int, ranks: Any = None) -> Any:
    if ranks is None:
        ranks = np.full(len(shares), 1 / len(shares), shares.dtype)
    for _ in range(sweeps):
        ranks = incoming @ (ranks * shares)
        ranks += float(1 - ranks.sum(dtype=np.float64)) / len(shares)
    return ranks


def rank_file(path: Path, real: type, pull: bool, sweeps: int) -> Any:
    return iterate(*read_and_build(path, real, pull), sweeps)


def time_variant(workload: str, path: Path, exact: Any, real: type, pull: bool) -> None:
    built, ranks = read_and_build(path, real, pull), None
    for sweeps in range(1, 40):
        ranks = iterate(*built, 1, ranks)
        if np.abs(ranks - exact).sum() <= TOLERANCE:
            seconds = best_seconds(partial(rank_file, path, real, pull, sweeps))
            report(workload, f"SciPy {real.__name__}, {sweeps} sweeps", seconds)
            return


def file(workload: str) -> None:
    folder, name = Path(os.environ["INCERTA_BENCH_DATA"]), workload.split("/")[2]
    path = folder / f"{name}.mtx"
    exact = iterate(*read_and_build(path, np.float64, False), 40)
    nodes, scores = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1, unpack=True)
    if len(nodes) != len(exact) or np.abs(scores - exact[nodes.astype(int) - 1]).sum() > TOLERANCE:
        raise ValueError("the ranks that incerta wrote are wrong")
    for real in (np.float32, np.float64):
        for pull in (False, True):
            time_variant(workload, path, exact, real, pull)
