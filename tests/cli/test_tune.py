import json
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize("classes", [False, True])
def test_the_model_is_the_one_that_its_flags_give_and_predict_reads_it(incerta, classes):
    rows = [f"{x},{'ab'[int(x > 0)] if classes else 2 * x}" for x in np.random.default_rng(0).normal(size=30)]
    Path("data.csv").write_text("x,y\n" + "\n".join(rows))
    common = ["data.csv", "--target", "y", "--backend", "cpu"]
    done = incerta.run("tune", *common, "--candidates", 3, "--max-steps", 16, "--small", "--json", "-o", "tuned")
    summary = json.loads(done.stdout)
    assert done.returncode == (0 if summary["converged"] else 3)
    assert summary["evolution"]["evolved"] and summary["random_search"]["random"]
    assert len({candidate["flags"] for candidate in summary["candidates"]}) == len(summary["candidates"])
    assert summary["best"] in [summary["candidates"][place] for place in summary["front"]]
    again = incerta.run("fit", *common, *summary["best"]["flags"].split(), "-o", "fitted")
    assert again.returncode == done.returncode
    tuned, fitted = (incerta.run("predict", model, "data.csv", "-o", "-").stdout for model in ("tuned", "fitted"))
    assert (tuned, tuned.count("\n")) == (fitted, 31)
