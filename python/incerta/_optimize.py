"""Global optimisation within bounds, by CMA-ES, differential evolution, genetic algorithms and NSGA-II."""

import os
import reprlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from . import _core
from ._callbacks import compiled_callback
from ._constraints import violation_of
from ._devices import Device, count_of, device_of, host_numbers, require_shape
from ._errors import refuse
from ._frameworks import Array, to_numpy
from ._progress import Progress, Reporter
from ._tables import Path

Algorithm = Literal["auto", "cma_es", "diagonal_cma_es", "differential", "genetic"]
GeneKind = Literal["real", "log_real", "integer", "category"]
MESSAGES = {
    "generations": "The limit on generations was reached.",
    "evaluations": "The limit on evaluations was reached.",
    "seconds": "The limit on time was reached.",
    "good_enough": "A good enough value was found.",
    "stagnation": "The best value stopped improving.",
    "progress": "A callback stopped the search.",
}


@dataclass(slots=True, eq=False)
class OptimizeResult:
    """The best point `x` and its value `fun`, as SciPy names them.

    With several objectives they are the Pareto front: [points, variables] and [points, objectives].
    """

    x: Array
    fun: Any
    nfev: int
    nit: int
    success: bool
    """Whether `x` meets the constraints, and has a finite value."""
    message: str
    constr_violation: float

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise TypeError("a result is no array: its point is result.x")
        return getattr(self, name)


def space_of(bounds: Any, x0: Array, integrality: Array, kinds: Sequence[GeneKind] | None) -> dict[str, Any]:
    if hasattr(bounds, "lb"):
        bounds = np.stack(np.broadcast_arrays(bounds.lb, bounds.ub, [0] if x0 is None else x0[0])[:2], axis=1)
    limits = host_numbers(bounds, "bounds")
    if limits is None or limits.ndim != 2 or limits.shape[1] != 2:
        raise refuse("bounds", "must be a (least, greatest) pair for each variable", "wrong_shape")
    if (open_ended := np.flatnonzero(~np.isfinite(limits).all(axis=1))).size:
        raise refuse(
            "bounds", f"must be finite, but those of variable {open_ended[0]} are not", gene=int(open_ended[0])
        )
    lower, upper = limits.T.copy()
    if integrality is not None:
        if kinds is not None:
            raise refuse("integrality", "and kinds say the same thing: give one of them", "usage")
        are_whole = np.broadcast_to(np.asarray(integrality, bool), lower.shape)
        lower, upper = np.where(are_whole, np.ceil(lower), lower), np.where(are_whole, np.floor(upper), upper)
        kinds = ["integer" if is_whole else "real" for is_whole in are_whole]
    return {"lower": lower, "upper": upper, "kinds": ["real"] * len(lower) if kinds is None else list(kinds)}


class Optimizer:
    """A search whose points the caller evaluates: `ask`, evaluate, `tell`, and repeat for as long as you like.

    The arguments are those of `minimize`. With `whole_generations=True`, every batch is as large as the population,
    which suits many workers.
    """

    def __init__(
        self,
        bounds: Any,
        *,
        x0: Array = None,
        integrality: Array = None,
        kinds: Sequence[GeneKind] | None = None,
        objectives: int = 1,
        algorithm: Algorithm = "auto",
        population: int | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        on = self._on = device_of(bounds if x0 is None else x0)
        x0 = None if x0 is None else np.atleast_2d(host_numbers(x0, "x0"))
        space = space_of(bounds, x0, integrality, kinds)
        self._variables = len(space["lower"])
        self._objectives = count_of(objectives, "objectives")
        self._options = {"algorithm": algorithm, "goals": ["minimize"] * self._objectives} | options
        self._label = f"Python {space['lower'].tolist()} {space['upper'].tolist()} {space['kinds']} {objectives}"
        self._asked: int | None = None
        self._found: dict[str, Any] | None = None
        if x0 is not None:
            if population is not None and len(x0) > population:
                raise refuse("x0", f"has {len(x0)} points, but the population has only {population}", "wrong_shape")
            require_shape(x0, "x0", (len(x0), self._variables))
            if (outside := np.nonzero((x0 < space["lower"]) | (x0 > space["upper"]))[1]).size:
                raise refuse("x0", f"is outside the bounds of variable {outside[0]}", gene=int(outside[0]))
            x0 = on.upload(x0)
        self._search = _core.start_search(on.pool, space, population, seed or 0, x0)

    def ask(self) -> Array:
        """The next points, [count, variables]. The count varies. Asking again before `tell` gives the same points."""
        on = self._on.current()
        self._asked = _core.ask(on.pool, self._search, self._options)
        points = on.empty((self._asked, self._variables), "float64")
        _core.copy_asked(on.pool, self._search, points)
        return on.result(points)

    def tell(self, values: Array, violations: Array = None) -> None:
        """Takes the asked points' `values`, in their order, and how far above 0 each breaks any constraints.

        A point whose value is NaN loses to all others.
        """
        if self._asked is None:
            raise ValueError("there is nothing to tell: ask first")
        on = self._on.current()
        violations = require_shape(on.exactly("float64", violations, "violations"), "violations", (self._asked,))
        values = self._checked(on, values, self._asked, "values")
        self._asked = None
        self._found = _core.tell(on.pool, self._search, values, violations)

    @property
    def result(self) -> OptimizeResult:
        """The best that has been told so far."""
        if self._found is None:
            raise ValueError("there is no result yet: ask and tell first")
        return self._result(self._found, "")

    def save(self, path: Path) -> None:
        """Writes a checkpoint, which replaces the file in one step."""
        _core.save_search(self._on.current().pool, self._search, os.fsencode(path), self._label)

    def restore(self, path: Path) -> None:
        """Goes on from a checkpoint of the same problem, just as the optimizer that saved it would."""
        self._search = _core.load_search(self._on.current().pool, os.fsencode(path), self._label)
        self._asked = self._found = None

    def _checked(self, on: Device, values: Array, count: int, name: str) -> Array:
        array = on.exactly("float64", values, name)
        shape = (count,) if self._objectives == 1 else (count, self._objectives)
        if array is None or array.shape not in (shape, (count, self._objectives)):
            got = "None" if array is None else f"of the shape {tuple(array.shape)}"
            advice = "a vectorized function gets [variables, points], and several values need objectives"
            raise refuse(name, f"are {got}, but {count} points need {shape}: {advice}", "wrong_shape")
        return array

    def _result(self, found: dict[str, Any], message: str) -> OptimizeResult:
        x, fun = found["best"], found["fitness"]
        success = bool(found["violation"] == 0 and np.isfinite(fun))
        if self._objectives > 1:
            x = found["front"].reshape(-1, self._variables)
            fun = self._on.from_host(found["front_objectives"].reshape(-1, self._objectives))
        if not success:
            message = "No point met the constraints." if found["violation"] > 0 else "No point had a finite value."
        counts = found["evaluations"], found["generations"]
        return OptimizeResult(self._on.from_host(x), fun, *counts, success, message, found["violation"])


def population_for(evaluations: int | None, x0: Array) -> int | None:
    """A small budget must not all go on the first, random generation."""
    if evaluations is None or evaluations >= 1000:
        return None
    given = len(x0) if np.ndim(x0) == 2 else 1
    return min(max(count_of(evaluations, "evaluations", 4) // 10, 12, given), int(evaluations))


def minimize(
    fun: Any,
    bounds: Any,
    args: tuple[Any, ...] = (),
    *,
    x0: Array = None,
    constraints: Any = (),
    integrality: Array = None,
    kinds: Sequence[GeneKind] | None = None,
    objectives: int = 1,
    vectorized: bool = False,
    evaluations: int | None = None,
    generations: int | None = None,
    seconds: float | None = None,
    stagnation: int | None = None,
    good_enough: float | None = None,
    algorithm: Algorithm = "auto",
    population: int | None = None,
    seed: int = 0,
    callback: Callable[[OptimizeResult], object] | None = None,
    progress: Progress = None,
    **options: Any,
) -> OptimizeResult:
    """Searches for the global minimum of `fun(x, *args)` within bounds, in the manner of SciPy's global optimisers.

    The first limit that is met ends the search. With none, it ends after 300 generations without a gain, or 10,000.

    Args:
        fun: A function of x, which is NaN where it fails. It may also be a ctypes function or a Numba cfunc of the form
            double(const double* x, int64_t variables, void* data), which runs on all threads.
        bounds: A (least, greatest) pair for each variable, or SciPy's `Bounds`. If this or `x0` is an array of PyTorch,
            JAX or CuPy, so is x, and the search runs on that device.
        x0: One point or several, to put in the first generation.
        constraints: SciPy's `NonlinearConstraint`, `LinearConstraint` or dicts. An equation may be off by 1e-6.
        integrality: Whether each variable is a whole number. `kinds` can also give logarithmic scales and categories.
        objectives: How many values `fun` returns. Several give a Pareto front.
        vectorized: As in SciPy, `fun` and the constraints then get [variables, points], and return [points] or
            [values, points].
        algorithm: By default CMA-ES and differential evolution take turns, with restarts.
        callback: Gets the result after each generation, and stops the search by returning True or with StopIteration.
            With several objectives, its `x` and `fun` are empty.
        options: Operators, rates and islands, as in C++'s `EvolveOptions`.
    """
    search = Optimizer(
        bounds,
        x0=x0,
        integrality=integrality,
        kinds=kinds,
        objectives=objectives,
        algorithm=algorithm,
        population=population_for(evaluations, x0) if population is None else population,
        seed=seed,
        **options,
    )
    on = search._on
    args = args if isinstance(args, tuple) else (args,)
    violation = violation_of(constraints, vectorized)
    options = search._options | {
        "evaluations": evaluations,
        "generations": generations,
        "seconds": seconds,
        "stagnation": stagnation,
        "good_enough": good_enough,
        "progress": Reporter("searching", progress),
    }

    def evaluate(batch: Array) -> tuple[Array, Array]:
        violations = None if violation is None else on.upload(violation(to_numpy(batch)))
        points = on.result(batch)
        if vectorized:
            values = fun(points.T, *args)
            if objectives > 1:
                values = values.T if hasattr(values, "T") else host_numbers(values, "fun's values").T
        else:
            values = np.array(
                [value if isinstance(value := fun(x, *args), float) else numbers_of(value) for x in points]
            )
        return search._checked(on, values, batch.shape[0], "fun's values"), violations

    def on_generation(found: dict[str, Any]) -> bool:
        try:
            return bool(callback and callback(search._result(found, "")))
        except StopIteration:
            return True

    objective = compiled_callback(on, fun, "fun", 1, args)
    if objective is None:
        options.setdefault("batch_size", 2**31 - 1)
    elif violation is not None or objectives > 1:
        raise refuse("fun", "is compiled, and so takes neither constraints nor several objectives", "usage")
    found = _core.run_search(
        on.serial_pool if objective is None else on.pool,
        search._search,
        objective or {"empty": on.empty, "function": evaluate},
        options,
        None if callback is None else on_generation,
    )
    return search._result(found, MESSAGES.get(found["stopped_by"], ""))


def numbers_of(value: Any) -> float | list[float]:
    """Copies a function's value, whose array it may reuse. NumPy would take None for NaN."""
    try:
        return [float(part) for part in value] if np.ndim(value) else float(value)
    except (TypeError, ValueError):
        raise TypeError(f"fun returned {reprlib.repr(value)}, but must return a number for each objective") from None


def rank_fronts(objectives: Array) -> tuple[Array, Array]:
    """Each row's Pareto front, from 0, and its crowding distance, for `objectives` [points, objectives] to minimise."""
    on = device_of(objectives)
    objectives = on.reals(objectives, "objectives", 2)
    fronts, crowding = on.empty(objectives.shape[:1], "int32"), on.empty(objectives.shape[:1], "float64")
    _core.rank_fronts(on.pool, objectives, ["minimize"] * objectives.shape[1], fronts, crowding, None)
    return on.result(fronts), on.result(crowding)


def hypervolume(objectives: Array, reference: Sequence[float]) -> float:
    """The area or volume that `objectives` [points, 2 or 3] to minimise dominate, up to the worse point `reference`."""
    on = device_of(objectives)
    objectives = on.reals(objectives, "objectives", 2)
    goals = ["minimize"] * objectives.shape[1]
    return _core.hypervolume(on.pool, objectives, goals, host_numbers(reference, "reference", 1))
