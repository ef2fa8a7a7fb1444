"""Whether predictions are as sure as they should be, and how to recalibrate them. Use held-out points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from . import _core
from ._devices import Device, device_of, host_numbers, result_dtype
from ._frameworks import Array


@dataclass(slots=True, eq=False)
class Calibration:
    """How well class probabilities match their labels. `ece` is the expected calibration error."""

    accuracy: float
    ece: float
    nll: float
    brier: float
    reliability: dict[str, Array]
    """For a reliability diagram: the `predicted` confidence, `observed` accuracy and `points` of each bin."""


@dataclass(slots=True, eq=False)
class ForecastScores:
    """How well Gaussian draws match their targets."""

    rmse: float
    nll: float
    crps: float
    variance_scale: float
    """The factor on the variances that fits these errors best."""
    coverage: dict[float, float]
    """For each level, the share of the targets within that central interval."""
    pit: Array
    """Each target's probability integral transform, which is uniform if the forecast is calibrated."""


@dataclass(slots=True, eq=False)
class RiskCoverage:
    """The mean loss (`risk`) of the share of points (`coverage`) whose uncertainty is at most each `threshold`."""

    coverage: Array
    risk: Array
    threshold: Array
    area: float


def labelled(on: Device, probabilities: Array, labels: Array) -> tuple[Array, Array]:
    return on.reals(probabilities, "probabilities", 2), on.integers(labels, "labels", 1)


def forecast_of(on: Device, means: Array, variances: Array) -> dict[str, dict[str, Array]]:
    return {"draws": {"mean": on.reals(means, "means", 2), "variance": on.reals(variances, "variances", 2)}}


def measure_calibration(probabilities: Array, labels: Array, *, bins: int = 15) -> Calibration:
    """Scores `probabilities` [points, classes] against integer `labels` [points]."""
    on = device_of(probabilities)
    return Calibration(*_core.score_classes(on.pool, *labelled(on, probabilities, labels), {"bins": bins}))


def fit_temperature(probabilities: Array, labels: Array) -> float:
    """The temperature that gives `probabilities` [points, classes] the least NLL. Above 1, they were too sure."""
    on = device_of(probabilities)
    return _core.fit_temperature(on.pool, *labelled(on, probabilities, labels))


def apply_temperature(probabilities: Array, temperature: float) -> Array:
    """Each row to the power 1 / temperature, over its sum."""
    on = device_of(probabilities)
    probabilities = on.reals(probabilities, "probabilities", 2)
    scaled = on.empty(probabilities.shape, result_dtype(probabilities))
    _core.apply_temperature(on.pool, probabilities, temperature, scaled)
    return on.result(scaled)


def conformal_threshold(probabilities: Array, labels: Array, coverage: float = 0.9) -> float:
    """The threshold for `conformal_sets` that hold a new point's label with a probability of at least `coverage`."""
    on = device_of(probabilities)
    return _core.conformal_threshold(on.pool, *labelled(on, probabilities, labels), coverage)


def conformal_sets(probabilities: Array, threshold: float) -> Array:
    """[points, classes] of bools: the likeliest class, and those of at least `threshold`."""
    on = device_of(probabilities)
    probabilities = on.reals(probabilities, "probabilities", 2)
    members = on.empty(probabilities.shape, "bool")
    _core.conformal_sets(on.pool, probabilities, threshold, members)
    return on.result(members)


def conformal_reach(mean: Array, variance: Array, targets: Array, coverage: float = 0.9) -> float:
    """How many standard deviations `conformal_intervals` must reach for that coverage. Each input is [points]."""
    on = device_of(mean)
    inputs = on.reals(mean, "mean", 1), on.reals(variance, "variance", 1), on.reals(targets, "targets", 1)
    return _core.conformal_reach(on.pool, *inputs, coverage)


def conformal_intervals(mean: Array, variance: Array, reach: float) -> Array:
    """[points, 2]: mean -+ reach * sqrt(variance)."""
    on = device_of(mean)
    mean = on.reals(mean, "mean", 1)
    intervals = on.empty((mean.shape[0], 2), result_dtype(mean))
    _core.conformal_intervals(on.pool, mean, on.reals(variance, "variance", 1), reach, intervals)
    return on.result(intervals)


def forecast_quantiles(means: Array, variances: Array, levels: Sequence[float]) -> Array:
    """[points, levels]: quantiles of each point's mixture of the Gaussians `means` and `variances` [draws, points]."""
    on = device_of(means)
    forecast = forecast_of(on, means, variances)
    means = forecast["draws"]["mean"]
    levels = host_numbers(levels, "levels", 1)
    quantiles = on.empty((means.shape[1], len(levels)), result_dtype(means))
    _core.forecast_quantiles(on.pool, forecast, levels, quantiles)
    return on.result(quantiles)


def score_forecast(
    means: Array, variances: Array, targets: Array, *, levels: Sequence[float] = (0.5, 0.8, 0.9, 0.95, 0.99)
) -> ForecastScores:
    """Scores each point's mixture of the Gaussians `means` and `variances` [draws, points] against its target."""
    on = device_of(means)
    targets = on.reals(targets, "targets", 1)
    pit = on.empty(targets.shape, result_dtype(targets))
    rmse, nll, crps, scale, covered = _core.score_forecast(
        on.pool, forecast_of(on, means, variances), targets, {"pit": pit}, list(levels)
    )
    return ForecastScores(rmse, nll, crps, scale, dict(zip(levels, covered.tolist())), on.result(pit))


def risk_coverage(uncertainty: Array, losses: Array, *, steps: int = 20) -> RiskCoverage:
    """What is gained by answering only where the model is surest. Both inputs are [points]."""
    on = device_of(uncertainty)
    found = _core.risk_coverage(on.pool, on.reals(uncertainty, "uncertainty", 1), on.reals(losses, "losses", 1), steps)
    columns = {name: np.array([step[name] for step in found["curve"]]) for name in ("coverage", "risk", "threshold")}
    return RiskCoverage(**columns, area=found["area"])


def auroc(scores: Array, positives: Array) -> float:
    """The area under the ROC curve with which `scores` detect the points whose flag in `positives` is 1."""
    on = device_of(scores)
    return _core.auroc(on.pool, on.reals(scores, "scores", 1), on.integers(positives, "positives", 1))
