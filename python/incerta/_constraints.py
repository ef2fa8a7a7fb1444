"""SciPy's constraints, as the violation that the library ranks by."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._errors import refuse
from ._frameworks import Array

EQUALITY_TOLERANCE = 1e-6


def limits_of(constraint: Any) -> tuple[Callable[[Array], Array], Array, Array]:
    """A constraint's function, and its lower and upper limits."""
    if isinstance(constraint, dict):
        if constraint.get("type") not in ("eq", "ineq") or "fun" not in constraint:
            raise refuse("constraints", "that are dicts need a 'fun', and a 'type' of 'eq' or 'ineq'")
        upper = 0 if constraint["type"] == "eq" else np.inf
        return lambda x: constraint["fun"](x, *constraint.get("args", ())), 0, upper
    if hasattr(constraint, "A"):
        return lambda x: constraint.A @ x, constraint.lb, constraint.ub
    if hasattr(constraint, "lb"):
        return getattr(constraint, "fun", np.asarray), constraint.lb, constraint.ub
    raise refuse("constraints", "must be SciPy's: NonlinearConstraint, LinearConstraint or dicts", "wrong_type")


def violation_of(constraints: Any, vectorized: bool) -> Callable[[Array], Array] | None:
    """A function from NumPy points [count, variables] to how far each breaks the constraints, or None for none."""
    each = [limits_of(one) for one in (constraints if isinstance(constraints, list | tuple) else [constraints])]

    def violation(points: Array) -> Array:
        total = np.zeros(len(points))
        for function, lower, upper in each:
            # Each value is copied at once, since a function may reuse its array.
            values = (
                np.transpose(function(points.T.copy()))
                if vectorized
                else [np.array(function(x)) for x in points.copy()]
            )
            values = np.asarray(values, np.float64).reshape(len(points), -1)
            slack = np.where(np.equal(lower, upper), EQUALITY_TOLERANCE, 0)
            with np.errstate(invalid="ignore"):
                excess = np.fmax(np.fmax(lower - values, values - upper) - slack, 0)
            total += np.where(np.isnan(values), np.inf, excess).sum(axis=1)
        return total

    return violation if each else None
