"""What to do with a prediction, and which points to label next."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from . import _core
from ._calibration import forecast_of
from ._devices import Device, device_of, result_dtype
from ._errors import refuse
from ._frameworks import Array
from ._progress import Progress, Reporter

ClassScores = Literal["logits", "probabilities"]


@dataclass(slots=True, eq=False)
class Decision:
    """Each point's action of least expected loss."""

    action: Array
    expected_loss: Array
    value_of_information: Array
    """The loss that knowing the outcome would save."""
    value_of_data: Array
    """The part of that which knowing the right draw would save. No amount of training data is worth more."""


def empty_values(on: Device, draws: Array) -> dict[str, Array]:
    names = ("expected_loss", "value_of_information", "value_of_data")
    return {name: on.empty((draws.shape[1],), result_dtype(draws)) for name in names}


def decide(draws: Array, scores: ClassScores, losses: Array) -> Decision:
    """Picks a row of `losses` [actions, classes] for each point of `draws` [draws, points, classes]."""
    on = device_of(draws)
    draws = on.reals(draws, "draws", 3)
    actions = on.empty((draws.shape[1],), "int32")
    values = empty_values(on, draws)
    _core.decide_class(on.pool, draws, scores, on.reals(losses, "losses", 2), actions, values)
    return Decision(on.result(actions), *map(on.result, values.values()))


def decide_number(
    means: Array, variances: Array, loss: Literal["squared", "absolute", "pinball"], *, quantile: float | None = None
) -> Decision:
    """Picks the mean, the median or the `quantile` of the Gaussians `means` and `variances` [draws, points]."""
    if loss not in ("squared", "absolute", "pinball") or (quantile is not None and loss != "pinball"):
        raise refuse("loss", f"is {loss!r}, but must be 'squared', 'absolute', or with a quantile 'pinball'")
    on = device_of(means)
    forecast = forecast_of(on, means, variances)
    means = forecast["draws"]["mean"]
    actions = on.empty((means.shape[1],), result_dtype(means))
    values = empty_values(on, means)
    _core.decide_number(on.pool, forecast, {"kind": loss, "quantile": quantile}, actions, values)
    return Decision(on.result(actions), *map(on.result, values.values()))


def select_points(
    draws: Array, scores: ClassScores | None = None, *, count: int = 1, diverse: bool = True, progress: Progress = None
) -> Array:
    """The indices of the points most worth labelling, best first.

    Args:
        draws: Class `scores` [draws, points, classes], which are judged by mutual information (BALD); or without
            `scores`, means [draws, points], which are judged by their variance.
        diverse: Passes over a point whose draws move with those of one already picked.
    """
    on = device_of(draws)
    options = {"count": count, "diverse": diverse, "progress": Reporter("selecting", progress)}
    if scores is None:
        picks = _core.select_by_variance(on.pool, on.reals(draws, "draws without scores", 2), options)
    else:
        picks = _core.select_by_entropy(on.pool, on.reals(draws, "draws", 3), scores, options)
    return on.from_host(np.array([pick["point"] for pick in picks], np.int64))
