"""Times the Python package beside what a user would otherwise call, and prints the table in docs/performance.md.

Usage: python/calls.py [PATTERN]
"""

import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import arviz
import cma
import igraph
import incerta
import jax
import jax.numpy as jnp
import numpy as np
import numpyro.infer
import pandas as pd
import scipy.optimize
import scipy.sparse.linalg
import sklearn.datasets
import sklearn.metrics
import torch
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import BayesianRidge
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPRegressor

Call = Callable[[], object]
Race = tuple[str, Call, str, Call]
"""The work, our call, and the peer's name and call."""

rng = np.random.default_rng(1)


def seconds_of(call: Call) -> float:
    """The least of three runs of at least 0.1 s each, or one run of a call that takes over two seconds."""
    least = np.inf
    for _ in range(3):
        start = time.perf_counter()
        calls = 0
        while (taken := time.perf_counter() - start) < 0.1:
            for _ in range(calls // 2 + 1):
                call()
                calls += 1
        least = min(least, taken / calls)
        if least > 2:
            break
    return least


def torch_entropy(logits: Any) -> object:
    log_p = logits.log_softmax(-1)
    p = log_p.exp()
    total = torch.special.entr(p.mean(0)).sum(-1)
    aleatoric = -(p * log_p).sum(-1).mean(0)
    return total, aleatoric, total - aleatoric


def torch_variance(means: Any, variances: Any) -> object:
    mean = means.mean(0)
    epistemic = (means - mean).square().mean(0)
    aleatoric = variances.mean(0)
    return mean, epistemic, aleatoric, epistemic + aleatoric


def uncertainty(draws: int, points: int, classes: int) -> Iterator[Race]:
    logits = torch.randn(draws, points, classes)
    shape = f"{draws} x {points:,} x {classes:,}"
    yield (
        f"`decompose_entropy`, {shape}",
        lambda: incerta.decompose_entropy(logits, "logits"),
        "torch",
        lambda: torch_entropy(logits),
    )
    means, variances = logits.flatten(1), logits.flatten(1).exp()
    yield (
        f"`decompose_variance`, {draws} x {points * classes:,}",
        lambda: incerta.decompose_variance(means, variances),
        "torch",
        lambda: torch_variance(means, variances),
    )


def scores(points: int) -> Iterator[Race]:
    probabilities, labels = rng.dirichlet(np.ones(10), points), rng.integers(10, size=points)
    yield (
        f"`measure_calibration`, {points:,} points",
        lambda: incerta.measure_calibration(probabilities, labels),
        "scikit-learn's `log_loss`",
        lambda: sklearn.metrics.log_loss(labels, probabilities),
    )
    doubt, wrong = rng.random(points), labels > 6
    yield (
        f"`auroc`, {points:,} points",
        lambda: incerta.auroc(doubt, wrong),
        "scikit-learn",
        lambda: sklearn.metrics.roc_auc_score(wrong, doubt),
    )


def diagnostics(quantities: int) -> Iterator[Race]:
    draws = rng.normal(size=(4, 1000, quantities))
    data = arviz.convert_to_dataset(draws)
    yield (
        f"`diagnose`, 4 x 1,000 x {quantities:,}",
        lambda: incerta.diagnose(draws),
        "ArviZ",
        lambda: arviz.summary(data),
    )
    pooled = draws.reshape(4000, -1).T
    yield (
        f"`leave_one_out`, 4,000 x {quantities:,}",
        lambda: incerta.leave_one_out(draws),
        "ArviZ's `psislw`",
        lambda: arviz.psislw(-pooled),
    )


def scipy_pagerank(matrix: Any) -> object:
    """Power iteration to the same L1 bound of 1e-6."""
    nodes = matrix.shape[0]
    out = matrix.sum(1)
    shares = np.divide(0.85, out, out=np.zeros(nodes), where=out > 0)
    ranks = np.full(nodes, 1 / nodes)
    while True:
        following = matrix.T @ (ranks * shares)
        following += (1 - following.sum()) / nodes
        if np.abs(following - ranks).sum() * 0.85 / 0.15 < 1e-6:
            return following
        ranks = following


def graphs(nodes: int) -> Iterator[Race]:
    theirs = igraph.Graph.Static_Power_Law(nodes, 10 * nodes, 2.7, 2.1)
    edges = np.array(theirs.get_edgelist(), np.int32)
    matrix = scipy.sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), (nodes, nodes))
    ours = incerta.Graph(matrix)
    size = f"{len(edges):,} edges"
    yield (
        f"`pagerank` of a built graph, {size}",
        lambda: incerta.pagerank(ours, tolerance=1e-10),
        "igraph",
        theirs.pagerank,
    )
    yield f"`pagerank` of a matrix, {size}", lambda: incerta.pagerank(matrix), "SciPy", lambda: scipy_pagerank(matrix)
    if nodes <= 100_000:
        frame = pd.DataFrame(edges, columns=["source", "target"]).astype(str)
        yield (
            f"`pagerank` of a frame of names, {size}",
            lambda: incerta.pagerank(frame),
            "igraph",
            lambda: igraph.Graph.DataFrame(frame, use_vids=False).pagerank(),
        )


def chains(states: int) -> Iterator[Race]:
    steps = rng.dirichlet(np.ones(states), states)
    system = np.r_[(steps.T - np.eye(states))[:-1], np.ones((1, states))]
    yield (
        f"`stationary`, {states:,} dense states",
        lambda: incerta.stationary(steps),
        "NumPy's `solve`",
        lambda: np.linalg.solve(system, np.arange(states) == states - 1),
    )


def tables(rows: int) -> Iterator[Race]:
    X, y = sklearn.datasets.make_friedman1(rows, noise=1, random_state=1)
    yield (
        f"Linear `fit`, {rows:,} rows",
        lambda: incerta.Regressor(()).fit(X, y),
        "`BayesianRidge`",
        lambda: BayesianRidge().fit(X, y),
    )
    yield (
        f"Default `fit`, {rows:,} rows",
        lambda: incerta.Regressor().fit(X, y),
        "`MLPRegressor`, one net",
        lambda: MLPRegressor(max_iter=2000).fit(X, y),
    )
    ours = incerta.Regressor().fit(X[:2000], y[:2000])
    trees = HistGradientBoostingRegressor().fit(X[:2000], y[:2000])
    part = X[: 1 if rows < 1000 else rows]
    yield (
        f"`predict`, {len(part):,} x 10, by {ours.n_draws_:,} draws",
        lambda: ours.predict(part),
        "Boosted trees",
        lambda: trees.predict(part),
    )
    frame = pd.DataFrame(part)
    yield (
        f"`predict`, a frame of {len(part):,} x 10",
        lambda: ours.predict(frame),
        "Boosted trees",
        lambda: trees.predict(frame),
    )


def mixtures(count: int) -> Iterator[Race]:
    points = sklearn.datasets.make_blobs(count, 8, centers=5, cluster_std=3, random_state=1)[0]
    yield (
        f"`fit_mixture`, {count:,} points",
        lambda: incerta.fit_mixture(points, 5),
        "scikit-learn",
        lambda: GaussianMixture(5, n_init=10).fit(points),
    )


def searches(variables: int) -> Iterator[Race]:
    def rastrigin(x: Any) -> Any:
        return (x * x - 10 * np.cos(2 * np.pi * x)).sum(0)

    bounds = [(-5, 5)] * variables
    evaluations = 20_000
    cma_options = {"maxfevals": evaluations, "bounds": [-5, 5], "verbose": -9, "seed": 1}
    yield (
        f"`minimize`, {variables} variables",
        lambda: incerta.minimize(rastrigin, bounds, evaluations=evaluations),
        "pycma",
        lambda: cma.fmin2(rastrigin, [1] * variables, 2, cma_options, restarts=9),
    )
    steps = {
        "maxiter": evaluations // (15 * variables) - 1,
        "tol": 0,
        "atol": -1,
        "polish": False,
        "updating": "deferred",
    }
    yield (
        f"Vectorised `minimize`, {variables} variables",
        lambda: incerta.minimize(rastrigin, bounds, evaluations=evaluations, vectorized=True),
        "SciPy's differential evolution",
        lambda: scipy.optimize.differential_evolution(rastrigin, bounds, vectorized=True, **steps),
    )


def knapsacks(items: int) -> Iterator[Race]:
    values, weights = rng.integers(1, 1000, (2, items))
    capacity = weights.sum() // 2
    program = {"constraints": (weights, 0, capacity), "integrality": 1, "bounds": (0, 1), "options": {"mip_rel_gap": 0}}
    yield (
        f"`solve_knapsack`, {items:,} items",
        lambda: incerta.solve_knapsack(values, weights, capacity),
        "SciPy's `milp`",
        lambda: scipy.optimize.milp(-values, **program),
    )


def posteriors(rows: int, columns: int) -> Iterator[Race]:
    X = jnp.asarray(rng.normal(size=(rows, columns)))
    signs = jnp.sign(X[:, 0] + rng.logistic(size=rows))

    def density(w: Any) -> Any:
        return jax.nn.log_sigmoid(signs * (X @ w)).sum() - w @ w / 2

    def theirs() -> object:
        kernel = numpyro.infer.NUTS(potential_fn=lambda w: -density(w))
        run = numpyro.infer.MCMC(
            kernel, num_warmup=500, num_samples=1000, num_chains=4, chain_method="vectorized", progress_bar=False
        )
        run.run(jax.random.key(1), init_params=jnp.zeros((4, columns)))
        return np.asarray(run.get_samples())

    yield (
        f"`sample` of a JAX logistic regression, {rows:,} x {columns}",
        lambda: incerta.sample(density, jnp.zeros(columns), warmup=500),
        "NumPyro",
        theirs,
    )


SIZES: list[tuple[Callable[..., Iterator[Race]], list[tuple[int, ...]]]] = [
    (uncertainty, [(8, 1, 10), (32, 4096, 1000)]),
    (scores, [(100,), (1_000_000,)]),
    (diagnostics, [(1,), (500,)]),
    (graphs, [(100,), (100_000,), (1_000_000,)]),
    (chains, [(5,), (2000,)]),
    (tables, [(500,), (20_000,)]),
    (mixtures, [(300,), (100_000,)]),
    (searches, [(2,), (30,)]),
    (knapsacks, [(20,), (2000,)]),
    (posteriors, [(100, 3), (10_000, 50)]),
]


def spelled(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def spelled_ratio(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 10 else 1 if ratio >= 1 else 2}f}x"


def main() -> None:
    warnings.simplefilter("ignore")
    print("| Call | incerta | Peer | Speed-up |\n|---|---|---|---|")
    for races, sizes in SIZES:
        if not re.search(sys.argv[1] if len(sys.argv) > 1 else "", races.__name__):
            continue
        for work, ours, peer, theirs in (race for size in sizes for race in races(*size)):
            mine, other = seconds_of(ours), seconds_of(theirs)
            print(
                f"| {work} | {spelled(mine)} | {peer}, {spelled(other)} | {spelled_ratio(other / mine)} |", flush=True
            )


if __name__ == "__main__":
    main()
