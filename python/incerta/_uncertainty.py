"""Splits predictive uncertainty into noise, ignorance and model doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Literal

import numpy as np

from . import _core
from ._devices import REALS, Device, count_of, device_of, host_numbers, require_shape, result_dtype
from ._errors import refuse
from ._frameworks import Array, dtype_of, framework_of

Scores = Literal["logits", "probabilities", "sigmoid_logits", "sigmoid_probabilities"]
Shape = tuple[int, ...]


@dataclass(slots=True, eq=False)
class Split:
    """Each point's uncertainty: `total` = `aleatoric` (noise) + `epistemic` (ignorance).

    The parts are entropies in nats, or variances. `total` and `aleatoric` are None where the noise is unknown.
    """

    total: Array
    aleatoric: Array
    epistemic: Array
    mean: Array = None
    """The mean prediction: numbers, or probabilities with the classes last."""
    top_class: Array = None
    top_probability: Array = None
    log_probability: Array = None
    """The logarithm of each label's mean probability."""
    outside: Array = None
    """From an estimator: whether each row is unlike the training data."""


@dataclass(slots=True, eq=False)
class ThreeWaySplit:
    """The uncertainty of a mixture of models: `total` = `aleatoric` + `epistemic` + `disagreement` (model doubt)."""

    total: Array
    aleatoric: Array
    epistemic: Array
    disagreement: Array
    mean: Array


def split_of(on: Device, outputs: dict[str, Array]) -> Split:
    if on.result is np.asarray and on.is_host:
        return Split(**outputs)
    result = on.result
    return Split(**{name: None if array is None else result(array) for name, array in outputs.items()})


def empty_parts(on: Device, points: Shape, dtype: str, has_noise: bool = True) -> dict[str, Array]:
    empty = on.empty
    if not has_noise:
        return {"total": None, "aleatoric": None, "epistemic": empty(points, dtype)}
    return {"total": empty(points, dtype), "aleatoric": empty(points, dtype), "epistemic": empty(points, dtype)}


def draws_on(on: Device, draws: Array, name: str) -> tuple[Array, Shape, str]:
    """The draws for the library, their shape, and the dtype of results. A list of arrays stays in separate buffers."""
    if type(draws) is not list and type(draws) is not tuple or not draws or not getattr(draws[0], "ndim", 0):
        array = on.reals(draws, name)
        if array is None or array.ndim == 0:
            raise refuse(name, f"is {draws!r}, but must be an array", "wrong_type")
        return array, array.shape, result_dtype(array)
    each = [on.convert(draw, f"{name}[{at}]", None, REALS) for at, draw in enumerate(draws)]
    for at, array in enumerate(each):
        require_shape(array, f"{name}[{at}]", each[0].shape)
    dtype = max(map(result_dtype, each))
    if len({(dtype_of(array), framework_of(array).strides(array)) for array in each}) > 1:
        each = [on.exactly(dtype, draw, name) for draw in draws]
    return each, (len(each), *each[0].shape), dtype


def points_and_classes(shape: Shape, scores: str, class_axis: int) -> tuple[Shape, int]:
    axes = len(shape)
    if scores.startswith("sigmoid") and axes >= 2:
        return shape[1:], 2
    if axes < 3:
        wanted = "[draws, points...]" if scores.startswith("sigmoid") else "[draws, points..., classes]"
        raise refuse("draws", f"has the shape {tuple(shape)}, but must be {wanted}", "wrong_shape")
    if class_axis == -1:
        return shape[1:-1], shape[-1]
    if not 0 < abs(class_axis) < axes:
        raise refuse("class_axis", f"is {class_axis}, but must be one of the axes after the first", "out_of_range")
    axis = class_axis % axes
    return shape[1:axis] + shape[axis + 1 :], shape[axis]


def of_each_point(on: Device, values: Array, name: str, points: Shape) -> Array:
    """Whole numbers in the shape of the points, or in one axis."""
    array = on.integers(values, name)
    if array.ndim == 1:
        return array
    return on.exactly(dtype_of(require_shape(array, name, points)), values, name)


def draw_options(on: Device, points: Shape, weights: Array, mask: Array, **others: object) -> dict[str, object]:
    if weights is not None:
        others["weights"] = on.reals(weights, "weights", 1)
    if mask is not None:
        others["mask"] = of_each_point(on, mask, "mask", points)
    return others


def decompose_entropy(
    draws: Array,
    scores: Scores,
    *,
    weights: Array = None,
    mask: Array = None,
    labels: Array = None,
    class_axis: int = -1,
    temperature: float = 1.0,
    precision: Literal["auto", "full"] | None = None,
    mean: bool = False,
    top_class: bool = False,
) -> Split:
    """Splits each point's predictive entropy, in nats.

    total = H(mean of p), aleatoric = mean of H(p), and epistemic = total - aleatoric, the mutual information.

    Args:
        draws: [draws, points..., classes], or a list with an array for each draw. Sigmoid scores have no classes.
        scores: What the draws are. There is no default, since logits can look like probabilities.
        weights: [draws], on any scale.
        mask: [points...]. A point whose value is 0 is skipped, and its results are 0.
        labels: [points...]. Adds `log_probability`.
        class_axis: The axis of the classes, such as 2 for images [draws, batch, classes, height, width].
        temperature: Divides logits.
        precision: "full" computes in float64 throughout.
        mean: Adds the mean probabilities, [points..., classes].
        top_class: Adds `top_class` and `top_probability`.
    """
    on = device_of(draws)
    draws, shape, dtype = draws_on(on, draws, "draws")
    points, classes = points_and_classes(shape, str(scores), class_axis)
    options = draw_options(on, points, weights, mask, class_axis=class_axis, temperature=temperature)
    if precision is not None:
        options["precision"] = precision
        dtype = "float64" if precision == "full" else dtype
    outputs = empty_parts(on, points, dtype)
    if mean:
        outputs["mean"] = on.empty((*points, classes), dtype)
    if top_class:
        outputs.update(top_class=on.empty(points, "int64"), top_probability=on.empty(points, dtype))
    if labels is not None:
        options["labels"] = of_each_point(on, labels, "labels", points)
        outputs["log_probability"] = on.empty(points, dtype)
    _core.decompose_entropy(on.pool, draws, scores, outputs, options)
    return split_of(on, outputs)


def gaussian_draws(on: Device, means: Array, variances: Array, log_variances: Array) -> tuple[Any, Shape, str]:
    means, shape, dtype = draws_on(on, means, "means")
    if len(shape) < 2:
        raise refuse("means", f"has the shape {tuple(shape)}, but must be [draws, points...]", "wrong_shape")
    draws = {"mean": means}
    if variances is not None:
        draws["variance"] = draws_on(on, variances, "variances")[0]
    if log_variances is not None:
        draws["log_variance"] = draws_on(on, log_variances, "log_variances")[0]
    return draws, shape[1:], dtype


def decompose_variance(
    means: Array, variances: Array = None, *, log_variances: Array = None, weights: Array = None, mask: Array = None
) -> Split:
    """Splits each point's predictive variance by the law of total variance.

    aleatoric = mean of the variances, and epistemic = variance of the means, over M draws and not M - 1.

    Args:
        means: [draws, points...], or a list with an array for each draw.
        variances: The noise about each mean. Without this or `log_variances`, only `epistemic` and `mean` are known.
        weights: [draws], on any scale.
        mask: [points...]. A point whose value is 0 is skipped, and its results are 0.
    """
    on = device_of(means)
    draws, points, dtype = gaussian_draws(on, means, variances, log_variances)
    outputs = empty_parts(on, points, dtype, len(draws) > 1)
    outputs["mean"] = on.empty(points, dtype)
    _core.decompose_variance(on.pool, draws, outputs, draw_options(on, points, weights, mask))
    return split_of(on, outputs)


def decompose_models(
    draws: Sequence[Array],
    scores: Scores | None = None,
    *,
    variances: Sequence[Array] | None = None,
    weights: Array = None,
) -> ThreeWaySplit:
    """Splits the uncertainty of a weighted mixture of models into noise, ignorance and model doubt.

    Args:
        draws: For each model, what `decompose_entropy` takes if `scores` is given, and otherwise means.
        variances: For each model, the noise about its means.
        weights: [models], on any scale, such as those of `weigh_models`. By default they are equal.
    """
    if (scores is None) == (variances is None):
        raise refuse("scores", "is for classes and variances for numbers: give one of them", "usage")
    if len(draws) == 0 or (variances is not None and len(variances) != len(draws)):
        raise refuse("draws", "needs an entry for each of one or more models, as variances does", "wrong_shape")
    on = device_of(draws)
    models = {
        "names": [str(at) for at in range(len(draws))],
        "weights": [1.0] * len(draws) if weights is None else host_numbers(weights, "weights", 1),
    }
    if variances is None:
        each = [draws_on(on, model, "draws") for model in draws]
        shapes = [points_and_classes(shape, str(scores), -1) for _, shape, _ in each]
    else:
        each = [gaussian_draws(on, model, noise, None) for model, noise in zip(draws, variances)]
        shapes = [(points, 1) for _, points, _ in each]
    if len(set(shapes)) > 1:
        raise refuse("draws", f"must have the same points and classes for each model, not {shapes}", "wrong_shape")
    points, classes = shapes[0]
    outputs = empty_parts(on, points, "float64")
    outputs.update(disagreement=on.empty(points, "float64"), mean=on.empty((*points, classes), "float64"))
    arrays = [model for model, _, _ in each]
    if variances is None:
        _core.split_models_entropy(on.pool, arrays, scores, models, outputs)
    else:
        _core.split_models_variance(on.pool, arrays, models, outputs)
    split = ThreeWaySplit(**{name: on.result(array) for name, array in outputs.items()})
    if variances is not None:
        split.mean = split.mean[..., 0]
    return split


class Accumulator:
    """The first batch fixes the device and the shape of the points."""

    def __init__(self) -> None:
        self._sums: _core.Handle | None = None

    def _device_for(self, draws: Array) -> Device:
        return device_of(draws) if self._sums is None else self._on.serving(draws)

    def _sums_for(self, on: Device, points: Shape, start: Any, *sizes: int) -> _core.Handle:
        if self._sums is None:
            self._on: Device = on
            self._points = points
            return start(on.pool, count_of(prod(points), "the number of points", 0), *sizes)
        if points != self._points:
            raise refuse("draws", f"has points of the shape {points}, but earlier ones had {self._points}")
        return self._sums

    def _device_of_result(self) -> Device:
        if self._sums is None:
            raise ValueError("no draws have been added")
        return self._on.current()


class EntropyAccumulator(Accumulator):
    """`decompose_entropy` for draws that arrive in batches, such as the passes of MC dropout."""

    def add(
        self,
        draws: Array,
        scores: Scores,
        *,
        weights: Array = None,
        mask: Array = None,
        class_axis: int = -1,
        temperature: float = 1.0,
    ) -> None:
        """Adds draws as `decompose_entropy` takes them: one draw is `[logits]`. A refused batch changes nothing."""
        on = self._device_for(draws)
        draws, shape, _ = draws_on(on, draws, "draws")
        points, classes = points_and_classes(shape, str(scores), class_axis)
        sums = self._sums_for(on, points, _core.entropy_accumulator, classes)
        options = draw_options(on, points, weights, mask, class_axis=class_axis, temperature=temperature)
        _core.add_entropy(on.pool, sums, draws, scores, options)
        self._sums = sums
        self._classes = classes

    def result(self, *, mean: bool = False) -> Split:
        """The split of all draws so far. More may be added afterwards."""
        on = self._device_of_result()
        outputs = empty_parts(on, self._points, "float64")
        if mean:
            outputs["mean"] = on.empty((*self._points, self._classes), "float64")
        _core.entropy_so_far(on.pool, self._sums, outputs)
        return split_of(on, outputs)


class VarianceAccumulator(Accumulator):
    """`decompose_variance` for draws that arrive in batches."""

    def add(
        self,
        means: Array,
        variances: Array = None,
        *,
        log_variances: Array = None,
        weights: Array = None,
        mask: Array = None,
    ) -> None:
        """Adds draws as `decompose_variance` takes them. Either every batch comes with its noise, or none does."""
        on = self._device_for(means)
        draws, points, _ = gaussian_draws(on, means, variances, log_variances)
        sums = self._sums_for(on, points, _core.variance_accumulator)
        _core.add_variance(on.pool, sums, draws, draw_options(on, points, weights, mask))
        self._sums = sums
        self._has_noise = len(draws) > 1

    def result(self) -> Split:
        """The split of all draws so far. More may be added afterwards."""
        on = self._device_of_result()
        outputs = empty_parts(on, self._points, "float64", self._has_noise)
        outputs["mean"] = on.empty(self._points, "float64")
        _core.variance_so_far(on.pool, self._sums, outputs)
        return split_of(on, outputs)
