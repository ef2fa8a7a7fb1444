"""ArviZ's comparison of models. Loading the arrays is not timed."""

import json
import os
from pathlib import Path

import numpy as np
from common import agrees, best_seconds, report


def compare(workload: str) -> None:
    import arviz  # Other peers should run where this is missing.

    folder = Path(os.environ["INCERTA_BENCH_DATA"])
    ours = json.loads((folder / "compare.json").read_text())
    arrays = {name: np.load(name).reshape(4, 1000, -1) for name in ours["models"]}
    trees = {name: arviz.from_dict({"log_likelihood": {"y": values}}) for name, values in arrays.items()}
    elpds: list[float] = []

    def run() -> None:
        # Told that the draws are independent, as incerta takes them, it skips its effective sample sizes.
        scores = {name: arviz.loo(tree, pointwise=True, reff=1.0) for name, tree in trees.items()}
        arviz.compare(scores)
        elpds[:] = [score.elpd for score in scores.values()]

    seconds = best_seconds(run)
    if agrees("ArviZ", elpds, ours["elpd_loo"], 1e-6):
        report(workload, "ArviZ", seconds)
