"""Gaussian mixtures, fitted by expectation-maximisation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from . import _core
from ._devices import CPU, count_of, device_of, host_numbers, result_dtype
from ._errors import warn_unconverged
from ._frameworks import Array
from ._progress import Progress, Reporter


@dataclass(slots=True, eq=False)
class GaussianMixture:
    """A fitted mixture, in NumPy arrays. The heaviest component comes first."""

    weights: Array
    means: Array
    """[components, dimensions]"""
    covariances: Array
    """[components, dimensions, dimensions], or the variances [components, dimensions]."""
    mean_log_likelihood: float
    bic: float
    iterations: int
    converged: bool

    def _parameters(self) -> dict[str, object]:
        arrays = {name: host_numbers(getattr(self, name), name) for name in ("weights", "means", "covariances")}
        return arrays | {"covariance": "full" if np.ndim(self.covariances) == 3 else "diagonal"}

    def _evaluate(self, points: Array, output: str, *width: int) -> Array:
        on = device_of(points)
        points = on.reals(points, "points", 2)
        values = on.empty((points.shape[0], *width), result_dtype(points))
        _core.evaluate_mixture(on.pool, self._parameters(), points, {output: values})
        return on.result(values)

    def log_density(self, points: Array) -> Array:
        """[points], for `points` [points, dimensions]."""
        return self._evaluate(points, "log_density")

    def responsibilities(self, points: Array) -> Array:
        """[points, components]: the probability that each point came from each component."""
        return self._evaluate(points, "responsibilities", len(self.weights))

    def sample(self, count: int, *, seed: int = 0) -> Array:
        """[count, dimensions]: independent draws."""
        points = np.empty((count_of(count, "count", 0), self.means.shape[1]))
        _core.draw_mixture(CPU.pool, self._parameters(), points, seed)
        return points


def fit_mixture(
    points: Array,
    components: int | None = None,
    *,
    covariance: Literal["full", "diagonal"] = "full",
    most_components: int | None = None,
    restarts: int | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    variance_floor: float | None = None,
    seed: int = 0,
    progress: Progress = None,
) -> GaussianMixture:
    """Fits a mixture to `points` [points, dimensions]. Without `components`, BIC chooses their number."""
    on = device_of(points)
    points = on.reals(points, "points", 2)
    options = {
        "components": components,
        "covariance": covariance,
        "most_components": most_components,
        "restarts": restarts,
        "tolerance": tolerance,
        "max_iterations": max_iterations,
        "variance_floor": variance_floor,
        "seed": seed,
        "progress": Reporter("fitting", progress),
    }
    fit = _core.fit_mixture(on.pool, points, options)
    found = fit.pop("mixture")
    if not fit["converged"]:
        warn_unconverged(f"EM has not converged in {fit['iterations']} iterations; raise max_iterations")
    shape = (len(found["weights"]), points.shape[1])
    covariances = found["covariances"].reshape((*shape, shape[1]) if covariance == "full" else shape)
    return GaussianMixture(found["weights"], found["means"].reshape(shape), covariances, **fit)
