"""Times `incerta portfolio` beside SciPy's NNLS on 1,000 assets, and prints the table in docs/performance.md.

Usage: portfolios.py INCERTA
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

ASSETS = 1000
PERIODS = 2000
RUNS = 5


def by_nnls(means: Any, covariance: Any, aversion: float) -> Any:
    """The objective as a sum of squares, with one heavy row that makes the weights sum to 1."""
    factor = cholesky(2 * aversion * covariance)
    heavy = 1e5 * factor[0, 0]
    target = np.append(solve_triangular(factor, means, trans="T"), heavy)
    return nnls(np.vstack([factor, np.full(ASSETS, heavy)]), target, maxiter=100 * ASSETS)[0]


def main() -> None:
    random = np.random.default_rng(0)
    print("| Common factors | Aversion | Holdings | incerta | NNLS | Ratio |\n" + "|---" * 6 + "|")
    for factors, aversion in [(5, 1), (5, 50), (5, 5000), (0, 5000)]:
        returns = random.normal(0, 0.004, (PERIODS, factors)) @ random.normal(0.5, 0.5, (factors, ASSETS))
        returns += random.normal(random.normal(3e-4, 3e-4, ASSETS), random.uniform(0.005, 0.03, ASSETS), returns.shape)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "returns.csv")
            np.savetxt(path, returns, "%.12f", ",", header=",".join(f"a{i}" for i in range(ASSETS)), comments="")
            words = [sys.argv[1], "portfolio", str(path), "--returns", "--risk-aversion", str(aversion), "--json"]
            ours = [json.loads(subprocess.check_output(words)) for _ in range(RUNS)]
        means, covariance = returns.mean(0), np.cov(returns.T)
        times = []
        for _ in range(RUNS):
            start = time.perf_counter()
            weights = by_nnls(means, covariance, aversion)
            times.append(time.perf_counter() - start)
        if not ours[0]["optimal"] or np.abs(weights - ours[0]["weights"]).max() > 1e-5:
            raise ValueError("the two portfolios differ")
        seconds = min(run["seconds"]["compute"] for run in ours)
        cells = f"{1e3 * seconds:.0f} ms | {1e3 * min(times):.0f} ms | {min(times) / seconds:.1f}x"
        print(f"| {factors} | {aversion:,} | {np.count_nonzero(weights)} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
