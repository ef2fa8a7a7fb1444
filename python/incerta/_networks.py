"""Serves draws of a net, and gives uncertainty to a net that was trained once."""

from collections.abc import Sequence
from typing import Literal

from . import _core
from ._devices import Device, device_of, result_dtype
from ._frameworks import Array
from ._progress import Progress, Reporter
from ._uncertainty import Scores, Split, empty_parts, split_of


class Predictor:
    """Draws of a fully connected net, checked and laid out once on the device of their weights.

    Args:
        widths: The inputs, each hidden layer's units, and the outputs, such as (8, 50, 2).
        weights: [draws, parameters], each row in the order of PyTorch's `parameters_to_vector`.
    """

    def __init__(self, widths: Sequence[int], weights: Array, *, activation: Literal["relu", "tanh"] = "relu") -> None:
        on = device_of(weights)
        weights = on.exactly("float32", weights, "weights", 2)
        net = _core.predictor(on.pool, {"widths": list(widths), "activation": activation}, weights)
        self._hold(on, net, weights.shape[0], widths[-1])

    def _hold(self, on: Device, net: _core.Handle, draws: int, outputs: int) -> None:
        self._on = on
        self._net = net
        self.draws = draws
        self.outputs = outputs

    def _inputs(self, inputs: Array) -> tuple[Device, Array]:
        on = self._on.serving(inputs)
        return on, on.exactly("float32", inputs, "inputs", 2)

    def evaluate(self, inputs: Array) -> Array:
        """Every output of every draw, [draws, points, outputs], for `inputs` [points, inputs]."""
        on, inputs = self._inputs(inputs)
        values = on.empty((self.draws, inputs.shape[0], self.outputs), "float32")
        _core.evaluate_net(on.pool, self._net, inputs, values)
        return on.result(values)

    def predict_variance(self, inputs: Array, *, progress: Progress = None) -> Split:
        """`decompose_variance` of a net whose outputs are a mean, or a mean and a log variance. It keeps no draws."""
        on, inputs = self._inputs(inputs)
        outputs = empty_parts(on, (inputs.shape[0],), "float32", has_noise=self.outputs > 1)
        outputs["mean"] = on.empty((inputs.shape[0],), "float32")
        _core.predict_variance(on.pool, self._net, inputs, outputs, {"progress": Reporter("predicting", progress)})
        return split_of(on, outputs)

    def predict_entropy(self, inputs: Array, scores: Scores, *, progress: Progress = None) -> Split:
        """`decompose_entropy` of a net whose outputs are class scores, with the mean. It keeps no draws."""
        on, inputs = self._inputs(inputs)
        is_sigmoid = str(scores).startswith("sigmoid")
        points = (inputs.shape[0], self.outputs) if is_sigmoid else (inputs.shape[0],)
        outputs = empty_parts(on, points, "float32")
        outputs["mean"] = on.empty((*points, 2 if is_sigmoid else self.outputs), "float32")
        options = {"progress": Reporter("predicting", progress)}
        _core.predict_entropy(on.pool, self._net, inputs, scores, outputs, options)
        return split_of(on, outputs)


def head_of(on: Device, weights: Array, biases: Array) -> dict[str, Array]:
    return {"weights": on.reals(weights, "weights", 2), "biases": on.reals(biases, "biases", 1)}


class LastLayerClassifier:
    """The Laplace approximation to the posterior of a trained classifier's last linear layer.

    Args:
        features: [points, features]: what the layer received for its training points.
        weights: [outputs, features], as in PyTorch's `nn.Linear`.
        biases: [outputs]
        prior_precision: By default, the one of the greatest marginal likelihood.
        draws: How many draws of the layer to keep: by default from 32 to 256.
    """

    def __init__(
        self,
        features: Array,
        weights: Array,
        biases: Array = None,
        *,
        scores: Literal["logits", "sigmoid_logits"] = "logits",
        prior_precision: float | None = None,
        draws: int | None = None,
        seed: int = 0,
        progress: Progress = None,
    ) -> None:
        on = device_of(features)
        head = head_of(on, weights, biases)
        reporter = Reporter("fitting", progress)
        options = {"prior_precision": prior_precision, "draws": draws, "seed": seed, "progress": reporter}
        net, kept, precision = _core.last_layer_classifier(
            on.pool, on.reals(features, "features", 2), head, scores, options
        )
        self.prior_precision: float = precision
        self.scores = scores
        self.predictor = Predictor.__new__(Predictor)
        self.predictor._hold(on, net, kept, head["weights"].shape[0])

    def split(self, features: Array) -> Split:
        """The entropies and mean probabilities for `features` [points, features]."""
        return self.predictor.predict_entropy(features, self.scores)


class LastLayerRegressor:
    """The exact posterior of a trained regressor's last linear layer, under Gaussian noise of unknown size.

    `targets` is [points, outputs], and the other arguments are those of `LastLayerClassifier`.
    """

    def __init__(
        self,
        features: Array,
        weights: Array,
        biases: Array,
        targets: Array,
        *,
        prior_precision: float | None = None,
        progress: Progress = None,
    ) -> None:
        on = self._on = device_of(features)
        head = head_of(on, weights, biases)
        options = {"prior_precision": prior_precision, "progress": Reporter("fitting", progress)}
        self._fit, precision = _core.last_layer_regressor(
            on.pool, on.reals(features, "features", 2), head, on.reals(targets, "targets", 2), options
        )
        self.prior_precision: float = precision
        self._outputs = head["weights"].shape[0]

    def split(self, features: Array) -> Split:
        """The variances and means for `features` [points, features], each [points, outputs]."""
        on = self._on.serving(features)
        features = on.reals(features, "features", 2)
        points = (features.shape[0], self._outputs)
        outputs = empty_parts(on, points, result_dtype(features))
        outputs["mean"] = on.empty(points, result_dtype(features))
        _core.predict_last_layer(on.pool, self._fit, features, outputs)
        return split_of(on, outputs)
