"""The stationary vector by SciPy's Krylov methods, on the chain that incerta-bench saved.

Each is told the loosest tolerance at which its true L1 error is under 1e-6, so unlike incerta it proves nothing.
"""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
from common import best_seconds, report

TOLERANCE = 1e-6


def arpack(incoming: Any, tolerance: float) -> Any:
    start = np.ones(incoming.shape[0])
    return scipy.sparse.linalg.eigs(incoming, 1, which="LR", tol=tolerance, v0=start)[1][:, 0].real


def bicgstab(incoming: Any, tolerance: float) -> Any:
    """Corrects the uniform vector. The system is singular, but converges faster than one with a state fixed."""
    start = np.ones(incoming.shape[0])
    system = scipy.sparse.eye_array(len(start), format="csr") - incoming
    return start + scipy.sparse.linalg.bicgstab(system, -system @ start, rtol=tolerance)[0]


def error_of(weights: Any, exact: Any) -> float:
    return float(np.abs(weights / weights.sum() - exact).sum())


def markov(workload: str) -> None:
    folder = Path(os.environ["INCERTA_BENCH_DATA"])
    sources, targets, weights = np.loadtxt(folder / "chain.txt", unpack=True)
    sources, targets = sources.astype(np.int32), targets.astype(np.int32)
    incoming = scipy.sparse.csr_array((weights / np.bincount(sources, weights)[sources], (targets, sources)))
    exact = np.fromfile(folder / "stationary.f64")
    if error_of(arpack(incoming, 1e-13), exact) > TOLERANCE / 100:
        raise ValueError("the vector that incerta wrote is wrong")
    for method in (arpack, bicgstab):
        runs = (partial(method, incoming, 10.0**-digits) for digits in range(3, 14))
        if enough := next((run for run in runs if error_of(run(), exact) <= TOLERANCE), None):
            report(workload, f"SciPy {method.__name__}", best_seconds(enough))
