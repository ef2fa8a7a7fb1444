"""Runs incerta-quality, and pymoo and pagmo on the same problems and budgets. Prints the table in docs/performance.md.

Every side's genomes are scored here, by pymoo's problems and moocore's hypervolume.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import moocore
import numpy as np
import pygmo
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.operators.crossover.ox import OrderCrossover
from pymoo.operators.mutation.inversion import InversionMutation
from pymoo.operators.sampling.rnd import PermutationRandomSampling
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.problems.functional import FunctionalProblem

SIZE = 100
Run = tuple[float, float]


def pymoo_problem(name: str, cities: Any) -> Any:
    if name == "Tour":
        distances = np.linalg.norm(cities[:, None] - cities, axis=2)
        problem = FunctionalProblem(len(cities), lambda tour: 0, xl=0, xu=len(cities) - 1, vtype=int)
        problem.elementwise = False
        problem._evaluate = lambda x, out, *_, **__: out.update(
            F=distances[x.astype(int), np.roll(x, 1, 1).astype(int)].sum(1)
        )
        return problem
    problem = get_problem(name.lower(), n_var={"Rastrigin": 20, "Rosenbrock": 20, "DTLZ2": 12}.get(name, 30))
    if problem.n_obj == 1:
        problem.xl[:], problem.xu[:] = (-5.12, 5.12) if name == "Rastrigin" else (-5, 10)
    return problem


def score(problem: Any, genomes: Any) -> float:
    """Lower is better: the best value, or minus the hypervolume."""
    values = problem.evaluate(np.reshape(genomes, (-1, problem.n_var)), return_values_of=["F"])
    return float(values.min() if problem.n_obj == 1 else -moocore.hypervolume(values, ref=[1.1] * problem.n_obj))


def by_pymoo(name: str, problem: Any, algorithm: str, evaluations: int, seed: int) -> Any:
    operators = {
        "sampling": PermutationRandomSampling(),
        "crossover": OrderCrossover(),
        "mutation": InversionMutation(),
    }
    method = {"GA": GA, "DE": DE, "NSGA-II": NSGA2}[algorithm](pop_size=SIZE, **(operators if name == "Tour" else {}))
    return minimize(problem, method, ("n_eval", evaluations), seed=seed, copy_algorithm=False).X


def by_pagmo(name: str, method: Callable[..., Any], evaluations: int, seed: int) -> Any:
    problems = {"Rastrigin": pygmo.rastrigin(20), "Rosenbrock": pygmo.rosenbrock(20), "DTLZ2": pygmo.dtlz(2, 12, 3)}
    population = pygmo.population(problems[name] if name in problems else pygmo.zdt(int(name[-1])), SIZE, seed=seed)
    return pygmo.algorithm(method(gen=evaluations // SIZE - 1, seed=seed)).evolve(population).get_x()


PAGMO: dict[str, list[Callable[..., Any]]] = {
    "GA": [pygmo.sga, partial(pygmo.sga, crossover="sbx")],
    "DE": [partial(pygmo.de, ftol=0, xtol=0), partial(pygmo.sade, ftol=0, xtol=0)],
    "NSGA-II": [pygmo.nsga2],
}


def medians(runs: list[Run]) -> Run:
    return statistics.median(run[0] for run in runs), statistics.median(run[1] for run in runs)


def measured(solve: Callable[[int], Any], problem: Any, seeds: int) -> Run:
    runs = []
    for seed in range(seeds):
        start = time.perf_counter()
        genomes = solve(seed)
        seconds = time.perf_counter() - start
        runs.append((score(problem, genomes), seconds))
    return medians(runs)


def main() -> None:
    lines = [json.loads(line) for line in subprocess.check_output(sys.argv[1:2]).splitlines()]
    cities = np.reshape(next(line["cities"] for line in lines if "cities" in line), (-1, 2))
    groups: dict[tuple[str, str, int], list[Any]] = {}
    for line in lines:
        if "problem" in line:
            groups.setdefault((line["problem"], line["algorithm"], line["evaluations"]), []).append(line)
    print(
        "| Problem | Algorithm | Evaluations | incerta | pymoo | pagmo | Time | pymoo's | pagmo's |\n"
        + "|---" * 9
        + "|"
    )
    for (name, algorithm, evaluations), group in groups.items():
        problem = pymoo_problem(name, cities)
        ours = medians([(score(problem, line["genomes"]), line["seconds"]) for line in group])
        solvers = (
            [] if name == "Tour" else [partial(by_pagmo, name, method, evaluations) for method in PAGMO[algorithm]]
        )
        peers = [
            measured(partial(by_pymoo, name, problem, algorithm, evaluations), problem, len(group)),
            min((measured(solve, problem, len(group)) for solve in solvers), default=None),
        ]
        results = [f"{abs(run[0]):.4g}" if run else "" for run in (ours, *peers)]
        ratios = [f"{run[1] / ours[1]:.{0 if run[1] > 10 * ours[1] else 1}f}x" if run else "" for run in peers]
        print(
            "|",
            " | ".join([name, algorithm, f"{evaluations:,}", *results, f"{1e3 * ours[1]:.1f} ms", *ratios]),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()
