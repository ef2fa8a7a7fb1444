"""Bayesian neural nets as scikit-learn estimators."""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np
import sklearn.exceptions
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._devices import CPU, Device, device_of
from ._errors import ConvergenceWarning, InputError, refuse, warn_unconverged
from ._frameworks import NUMPY, Array, framework_of, on_host
from ._progress import Progress, Reporter
from ._tables import (
    Path,
    Table,
    as_frame,
    columns_of_array,
    columns_of_frame,
    names_of,
    numbered,
    select_columns,
    spell_level,
)
from ._training_data import array_of, frame_of, target_of
from ._uncertainty import Split, empty_parts, split_of

Self = TypeVar("Self", bound="Estimator")
Method = Literal["auto", "nuts", "variational", "dropout", "ensemble", "exact", "laplace"]
Missing = Literal["impute", "refuse"]
REQUEST = ("activation", "embeddings", "noise", "components", "label_noise", "prior", "prior_sd", "standardize")
OPTIONS = ("method", "chains", "draws", "warmup", "max_depth", "target_acceptance", "steps", "seconds")


class EstimatorConvergenceWarning(ConvergenceWarning, sklearn.exceptions.ConvergenceWarning):  # type: ignore[misc]
    """A filter for either kind takes this too."""


class Estimator(BaseEstimator):  # type: ignore[misc]
    hidden: Sequence[int] | int | None
    missing: Missing
    random_state: Any
    device: str | None
    progress: Progress
    _has_classes: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "refuse"
        return tags

    def fit(self: Self, X: Table, y: Array) -> Self:
        """Fits to a frame or an array [rows, columns], all of whose columns are used. Warns unless it converges."""
        request = {name: getattr(self, name, None) for name in REQUEST}
        if self.hidden is not None:
            request["hidden"] = [units for units in np.atleast_1d(self.hidden).tolist() if self.hidden != 0]
        options = {name: getattr(self, name) for name in OPTIONS}
        return self._fit(X, y, "fitting", _core.fit_frame, options, request)

    def tune(self: Self, X: Table, y: Array, *, candidates: int = 40, prefer_small: bool = False) -> Self:
        """Fits the net that an evolutionary search over shapes, priors and training methods finds best.

        Of the parameters, it uses only `seconds`, `missing`, `random_state`, `device` and `progress`.
        """
        options = {"candidates": candidates, "prefer_small": prefer_small, "seconds": self.seconds}
        return self._fit(X, y, "tuning", _core.tune_frame, options)

    def _fit(
        self: Self, X: Table, y: Array, activity: str, fit: Any, options: dict[str, Any], *request: object
    ) -> Self:
        if self.missing not in ("impute", "refuse"):
            raise refuse("missing", f"is {self.missing!r}, but must be 'impute' or 'refuse'")
        on = device_of(X, self.device)
        features = frame_of(X, self)
        target, classes = target_of(y, features, self._has_classes)
        encoding = {"missing": self.missing, "task": "classification" if self._has_classes else "regression"}
        state = self.random_state
        seed = state if isinstance(state, int | np.integer) else check_random_state(state).randint(2**31)
        options |= {"seed": seed, "progress": Reporter(activity, self.progress)}
        self._adopt(fit(on.pool, features, target, encoding, *request, options, None), classes)
        if not self.converged_:
            advice = "give it more seconds, draws or steps, or try method='ensemble'"
            warn_unconverged(f"the fit ({self.method_}) has not converged: {advice}", EstimatorConvergenceWarning)
        return self

    def _adopt(self, model: _core.Handle, classes: Array = None) -> None:
        predictors, target, draws, method, converged, r_hat, ess, divergences = _core.describe_model(CPU.pool, model)
        if self._has_classes != bool(target["levels"]):
            kind = "Regressor" if self._has_classes else "Classifier"
            raise InputError(f"the model is a {kind}'s; load it with {kind}.load", "wrong_type", "path")
        self._model = model
        self._served: dict[int, _core.Handle] = {}
        self._names = [predictor["name"] for predictor in predictors]
        self._levels = [predictor["levels"] for predictor in predictors]
        self._has_categories = any(self._levels)
        self._is_plain = not self._has_categories and not any(predictor["marks_gaps"] for predictor in predictors)
        self._adopt_classes(target["levels"], classes)
        self.n_features_in_ = len(predictors)
        self.__dict__.pop("feature_names_in_", None)
        if self._names != numbered(len(predictors)):
            self.feature_names_in_ = np.array(self._names, object)
        self.n_draws_: int = draws
        self.method_: str = method
        self.converged_: bool = converged
        self.diagnostics_: dict[str, float] = {"r_hat": r_hat, "bulk_ess": ess, "divergences": divergences}

    def _adopt_classes(self, levels: list[str], classes: Array) -> None:
        self._width = 1

    def _table_of(self, X: Table) -> Table:
        """X with the model's columns in its order: an array if they are all floats, and otherwise a frame."""
        frame = as_frame(X)
        if frame is None and self._has_categories:
            import pandas

            frame = pandas.DataFrame(check_array(on_host(X), dtype=None, ensure_all_finite=False, estimator=self))
        if frame is None:
            is_array = type(X) is np.ndarray and X.dtype.kind == "f" or framework_of(X) is not NUMPY
            table = X if is_array and X.ndim == 2 and X.shape[0] > 0 else array_of(X, self)
        else:
            names = names_of(frame)
            if names is not None and (hasattr(self, "feature_names_in_") or set(names) == set(self._names)):
                frame = select_columns(frame, self._names, "X")
            values = frame.to_numpy() if not self._has_categories and not frame.empty else None
            table = values if values is not None and values.dtype.kind == "f" else frame
        if table.shape[1] != self.n_features_in_:
            expected = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
            raise refuse("X", f"has {table.shape[1]} features, but {expected}", "wrong_shape")
        return table

    def _encode(self, table: Table) -> tuple[Array, Array]:
        """The net's inputs, and whether each row has a category or a gap that training never saw."""
        if as_frame(table) is None:
            columns = columns_of_array(CPU.reals(on_host(table), "X"), self._names)
        else:
            columns = columns_of_frame(table, self._names, self._levels)
        inputs, novel = _core.encode_frame(CPU.pool, {"name": "X", "columns": columns}, self._model, self.missing)
        return inputs.reshape(len(novel), -1), novel

    def _predict(self, X: Table, outputs_for: Any) -> tuple[Device, dict[str, Array], Array]:
        """Fills the arrays that `outputs_for(on, rows)` makes. The last result is that of `_encode`, or None."""
        if "_model" not in vars(self):
            check_is_fitted(self)
        on = device_of(X, self.device)
        table = self._table_of(X)
        if self._is_plain and as_frame(table) is None:
            try:
                return on, self._run(on, on.reals(table, "X"), outputs_for), None
            except InputError:
                pass  # An array is read in place unless it has gaps. Encoding fills those, or names the fault.
        inputs, novel = self._encode(table)
        return on, self._run(on, on.upload(inputs), outputs_for), novel

    def _run(self, on: Device, inputs: Array, outputs_for: Any) -> dict[str, Array]:
        if on.index not in self._served:
            self._served[on.index] = _core.posterior_predictor(on.pool, self._model)
        outputs = outputs_for(on, inputs.shape[0])
        _core.predict_posterior(on.pool, self._served[on.index], inputs, outputs, None)
        return outputs

    def _mean(self, X: Table) -> Array:
        on, outputs, _ = self._predict(X, lambda on, rows: {"mean": on.empty((rows, self._width), "float64")})
        return self._shaped(on.result(outputs["mean"]))

    def _shaped(self, means: Array) -> Array:
        return means[..., 0]

    def _empty_split(self, on: Device, rows: int) -> dict[str, Array]:
        outputs = empty_parts(on, (rows,), "float64")
        outputs["mean"] = on.empty((rows, self._width), "float64")
        outputs["outside"] = on.empty((rows,), "float32")
        return outputs

    def split(self, X: Table) -> Split:
        """Each row's prediction and uncertainty: variances from a Regressor, and entropies from a Classifier."""

        on, outputs, novel = self._predict(X, self._empty_split)
        split = split_of(on, outputs)
        split.mean = self._shaped(split.mean)
        split.outside = split.outside.astype(bool) if type(split.outside) is np.ndarray else split.outside > 0
        if novel is not None:
            split.outside = split.outside | on.from_host(novel.view(bool))
        return split

    def save(self, path: Path) -> None:
        """Writes the model in the format of `incerta fit`. The file appears whole or not at all."""
        check_is_fitted(self)
        _core.save_model(CPU.pool, self._model, os.fsencode(path))

    @classmethod
    def load(cls: type[Self], path: Path) -> Self:
        """Reads a model that `save` or `incerta fit` wrote. Its parameters, for a new fit, are the defaults."""
        estimator = cls()
        estimator._adopt(_core.load_model(CPU.pool, os.fsencode(path)))
        return estimator

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in super().__getstate__().items() if name != "_served"}
        if "_model" in state:
            state["_model"] = _core.bytes_of_model(CPU.pool, self._model)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model" in state:
            self._adopt(_core.model_from_bytes(CPU.pool, state["_model"]), state.get("classes_"))


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """A Bayesian neural net for numbers. What is left as None is chosen from the table, as by `incerta fit`.

    Args:
        hidden: The units of each hidden layer. () gives linear regression.
        noise: Whether the noise varies with the inputs, is constant, or is a mixture of `components` Gaussians.
        embeddings: "auto" embeds categories of over 64 levels, and numbers if that helps.
        prior: "horseshoe" shuts off inputs that do not help.
        prior_sd: One standard deviation for all weights, instead of learnt ones.
        chains: NUTS's chains, or the nets that are trained, with `draws` from each.
        steps: The minibatches of each net that is trained. `warmup`, `max_depth` and `target_acceptance` are NUTS's.
        seconds: Plans the fit for this long, and ends it then. The model then depends on the machine's speed.
        missing: "impute" fills a gap with the median, and adds an input that marks it.
        device: "cpu", "cuda" or "cuda:N". By default, that of X.

    Attributes:
        converged_: Whether the fit converged, by `method_`, with `diagnostics_` and `n_draws_` draws.
    """

    __module__ = "incerta"
    _has_classes = False

    def __init__(
        self,
        hidden: Sequence[int] | int | None = None,
        *,
        activation: Literal["relu", "tanh"] | None = None,
        noise: Literal["varying", "constant", "mixture"] | None = None,
        components: int | None = None,
        embeddings: Literal["auto", "all", "none"] = "auto",
        prior: Literal["gaussian", "horseshoe"] = "gaussian",
        prior_sd: float | None = None,
        standardize: bool = True,
        method: Method = "auto",
        chains: int | None = None,
        draws: int | None = None,
        warmup: int | None = None,
        max_depth: int | None = None,
        target_acceptance: float | None = None,
        steps: int | None = None,
        seconds: float | None = None,
        missing: Missing = "impute",
        random_state: Any = 0,
        device: str | None = None,
        progress: Progress = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def predict(self, X: Table, return_std: bool = False) -> Array:
        """Each row's mean, and if asked its standard deviation, noise included."""
        if not return_std:
            return self._mean(X)
        split = self.split(X)
        return split.mean, split.total**0.5

    def predict_draws(self, X: Table) -> tuple[Array, Array]:
        """Each draw's means and variances, [draws, rows], as `score_forecast` and `decide_number` take them."""

        def outputs_for(on: Device, rows: int) -> dict[str, Array]:
            shape = (self.n_draws_, rows)
            return {"draw_means": on.empty((*shape, 1), "float64"), "draw_variances": on.empty(shape, "float64")}

        on, outputs, _ = self._predict(X, outputs_for)
        return on.result(outputs["draw_means"])[..., 0], on.result(outputs["draw_variances"])


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A Bayesian neural net for classes. Its parameters are those of `Regressor`, except for the noise.

    Args:
        label_noise: The share of labels expected to be wrong. Above 0, the true share is learnt.
    """

    __module__ = "incerta"
    _has_classes = True

    def __init__(
        self,
        hidden: Sequence[int] | int | None = None,
        *,
        activation: Literal["relu", "tanh"] | None = None,
        label_noise: float = 0.0,
        embeddings: Literal["auto", "all", "none"] = "auto",
        prior: Literal["gaussian", "horseshoe"] = "gaussian",
        prior_sd: float | None = None,
        standardize: bool = True,
        method: Method = "auto",
        chains: int | None = None,
        draws: int | None = None,
        warmup: int | None = None,
        max_depth: int | None = None,
        target_acceptance: float | None = None,
        steps: int | None = None,
        seconds: float | None = None,
        missing: Missing = "impute",
        random_state: Any = 0,
        device: str | None = None,
        progress: Progress = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def _adopt_classes(self, levels: list[str], classes: Array) -> None:
        # A file's classes are in their natural order, but scikit-learn's metrics need them sorted.
        labels = labels_from(levels)
        self.classes_ = np.sort(labels) if classes is None else classes
        spelled = [spell_level(label) for label in self.classes_]
        order = list(range(len(levels))) if spelled == levels else np.argsort(labels).tolist()
        self._order = None if order == sorted(order) else order
        self._width = len(levels)

    def _shaped(self, means: Array) -> Array:
        return means if self._order is None else means[..., self._order]

    def predict_proba(self, X: Table) -> Array:
        """[rows, classes]: the mean probabilities, in the order of `classes_`."""
        means = self._mean(X)
        return means / means.sum(1)[:, None]  # The nets are float32, but callers check the sum as one of float64.

    def predict(self, X: Table) -> Array:
        """Each row's likeliest class. Classes that not every framework can hold always come in a NumPy array."""
        labels = self._mean(X).argmax(1)
        classes = self.classes_[on_host(labels)]
        fits = classes.dtype.kind in "fiub" and np.abs(self.classes_).max() <= 2**24
        return device_of(labels).from_host(classes) if fits else classes

    def predict_draws(self, X: Table) -> Array:
        """Each draw's probabilities, [draws, rows, classes], as `decide` and `select_points` take them."""
        on, outputs, _ = self._predict(
            X, lambda on, rows: {"draw_means": on.empty((self.n_draws_, rows, self._width), "float64")}
        )
        return self._shaped(on.result(outputs["draw_means"]))


def labels_from(levels: list[str]) -> Array:
    """A file's classes as bools or numbers, where they are all spelled as Python spells those."""
    if set(levels) == {"False", "True"}:
        return np.array([level == "True" for level in levels])
    for kind in (int, float):
        try:
            numbers = [kind(level) for level in levels]
        except ValueError:
            continue
        if [spell_level(number) for number in numbers] == levels and np.isfinite(np.array(numbers, float)).all():
            return np.array(numbers)
    return np.array(levels, object)
