"""Counts the evaluations that incerta's default search and pycma's BIPOP-CMA-ES need on BBOB, and times CMA-ES beside
fcmaes. Prints the tables in docs/performance.md.

Usage: bbob.py LIBRARY [--variables 5 10 20 40] [--instances 1 2 3] [--only incerta | bipop | time]
"""

import argparse
import ctypes
import math
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import cma
import cocoex
import numpy as np
from fcmaes import cmaescpp
from scipy.optimize import Bounds

PRECISION = 1e-8
EVALUATIONS_PER_VARIABLE = 10_000
UNIMODAL = [1, 2, *range(5, 15)]
DOUBLES = ctypes.POINTER(ctypes.c_double)
OBJECTIVE = ctypes.CFUNCTYPE(None, DOUBLES, ctypes.c_int64, DOUBLES)


class Counted:
    """A problem that notes the evaluation at which it was first solved."""

    def __init__(self, function: int, variables: int, instance: int) -> None:
        self.problem = cocoex.BareProblem("bbob", function, variables, instance)
        self.variables = variables
        self.seed = 100 * instance + function
        self.target = self.problem.best_value() + PRECISION
        self.budget = EVALUATIONS_PER_VARIABLE * variables
        self.evaluations = 0
        self.solved_at: int | None = None

    def __call__(self, point: Any) -> float:
        value = float(self.problem(point))
        self.evaluations += 1
        if self.solved_at is None and value <= self.target and self.evaluations <= self.budget:
            self.solved_at = self.evaluations
        return value


def by_incerta(library: ctypes.CDLL, problem: Counted) -> None:
    def objective(points: Any, count: int, values: Any) -> None:
        for row, point in enumerate(np.ctypeslib.as_array(points, (count, problem.variables))):
            values[row] = problem(point)

    sizes = ctypes.c_int64(problem.variables), ctypes.c_int64(problem.budget)
    seed = ctypes.c_uint64(problem.seed)
    library.minimize(OBJECTIVE(objective), *sizes, ctypes.c_double(problem.target), seed)


def by_bipop(problem: Counted) -> None:
    """With COCO's usual start and no bounds, with which it needs fewer evaluations than with them."""
    start = partial(np.random.default_rng(problem.seed).uniform, -4, 4, problem.variables)
    options = {"ftarget": problem.target, "maxfevals": problem.budget, "seed": problem.seed, "verbose": -9}
    cma.fmin2(problem, lambda: start(), 2, options, restarts=9, bipop=True)


def count_evaluations(name: str, solve: Callable[[Counted], None], variables: int, instances: list[int]) -> None:
    problems = {(f, i): Counted(f, variables, i) for f in range(1, 25) for i in instances}
    for problem in problems.values():
        solve(problem)
    solved = [f for (f, _), problem in problems.items() if problem.solved_at]
    costs = [problem.solved_at or problem.budget for (f, _), problem in problems.items() if f in UNIMODAL]
    never = ", ".join(str(f) for f in range(1, 25) if f not in solved)
    means = f"{statistics.geometric_mean(costs):,.0f} | {statistics.mean(costs):,.0f}"
    print(f"| {variables} | {name} | {len(solved)} of {len(problems)} | {means} | {never} |", flush=True)


def microseconds_each(run: Callable[[], int]) -> float:
    """The least time of nine runs, for each of the evaluations that a run returns."""
    least = math.inf
    for _ in range(9):
        start = time.perf_counter()
        evaluations = run()
        least = min(least, (time.perf_counter() - start) / evaluations)
    return 1e6 * least


def sphere(point: Any) -> float:
    return float(point.dot(point))


def time_an_evaluation(library: ctypes.CDLL, variables: int) -> None:
    """fcmaes takes its objective from Python, so the time of that function is measured alone and taken off."""
    evaluations = 300 * variables
    bounds = Bounds([-5] * variables, [5] * variables)
    point = np.ones(variables)
    ours = microseconds_each(lambda: library.minimize_sphere(ctypes.c_int64(variables), ctypes.c_int64(evaluations)))
    theirs = microseconds_each(lambda: cmaescpp.minimize(sphere, bounds, max_evaluations=evaluations).nfev)
    theirs -= microseconds_each(lambda: len([sphere(point) for _ in range(evaluations)]))
    print(f"| {variables} | {ours:.2f} µs | {theirs:.2f} µs | {theirs / ours:.1f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=ctypes.CDLL)
    parser.add_argument("--variables", type=int, nargs="+", default=[5, 10, 20, 40])
    parser.add_argument("--instances", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--only", choices=["incerta", "bipop", "time"])
    arguments = parser.parse_args()
    searches: dict[str, Callable[[Counted], None]] = {
        "incerta": partial(by_incerta, arguments.library),
        "BIPOP": by_bipop,
    }
    print("| Variables | Search | Solved | Geometric mean | Mean | Never solved |\n" + "|---" * 6 + "|")
    for variables in arguments.variables:
        for name, solve in searches.items():
            if arguments.only in (None, name.lower()):
                count_evaluations(name, solve, variables, arguments.instances)
    if arguments.only not in (None, "time"):
        return
    print("\n| Variables | incerta | fcmaes | Ratio |\n" + "|---" * 4 + "|")
    for variables in arguments.variables:
        time_an_evaluation(arguments.library, variables)


if __name__ == "__main__":
    main()
