"""Checks X and y as scikit-learn does, and makes the library's columns of them."""

from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from ._devices import CPU
from ._errors import refuse
from ._frameworks import NUMPY, Array, on_host
from ._tables import (
    Table,
    as_frame,
    columns_of_array,
    columns_of_frame,
    names_of,
    numbered,
    refuse_free_text,
    spell_level,
)


def array_of(X: Table, estimator: object, least_rows: int = 1) -> Array:
    dtypes = [np.float64, np.float32]
    options = {"ensure_all_finite": False, "ensure_min_samples": least_rows, "input_name": "X"}
    X = NUMPY.plain(X) if np.ma.isMaskedArray(X) else on_host(X)
    return CPU.reals(check_array(X, dtype=dtypes, estimator=estimator, **options), "X")


def frame_of(X: Table, estimator: object = None, is_for_training: bool = True) -> dict[str, Any]:
    frame = as_frame(X)
    if frame is None or frame.empty:
        array = array_of(X, estimator, least_rows=2 if is_for_training else 1)
        return {"name": "X", "columns": columns_of_array(array, numbered(array.shape[1]))}
    columns = columns_of_frame(frame, names_of(frame) or numbered(frame.shape[1]))
    if is_for_training:
        refuse_free_text(frame, columns)
    return {"name": "X", "columns": columns}


def refuse_gaps_in_y(gaps: Array) -> None:
    if (at := np.flatnonzero(gaps)).size:
        raise refuse("y", f"is missing (NaN) at position {at[0]}", position=int(at[0]))


def target_of(y: Array, features: dict[str, Any], has_classes: bool) -> tuple[dict[str, object], Array]:
    """The target's column, and its classes if it has any."""
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    name = y.name if isinstance(getattr(y, "name", None), str) else "target"
    while any(column["name"] == name for column in features["columns"]):
        name += "_"
    refuse_gaps_in_y(y.isna() if hasattr(y, "isna") else np.ma.getmask(y))
    if hasattr(getattr(y, "dtype", None), "numpy_dtype"):
        y = np.asarray(y)  # scikit-learn would turn nullable bools and integers into floats.
    y = column_or_1d(on_host(y), warn=True)
    y = check_array(y, ensure_2d=False, dtype=None if has_classes else np.float64, input_name="y")
    check_consistent_length(features["columns"][0]["values"], y)
    if not has_classes:
        return {"name": name, "values": CPU.reals(y, "y")}, None
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise refuse("y", "holds only one class, so there is nothing to learn")
    levels = [spell_level(level) for level in classes]
    refuse_gaps_in_y(np.array([not level.strip() for level in levels])[codes])
    return {"name": name, "values": codes, "levels": levels}, classes
