"""The page that says which uncertainty it is, and what to do about it."""

import html
import os
import pathlib
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from . import _core
from ._devices import device_of
from ._errors import refuse, warn_unconverged
from ._frameworks import Array, on_host
from ._progress import Progress, Reporter
from ._tables import Path, Table, as_frame, is_path


@dataclass(slots=True, eq=False)
class Report:
    """One HTML page with no script, which a notebook shows, and the weight of each model on it."""

    html: str = field(repr=False)
    weights: dict[str, float]
    converged: bool

    def save(self, path: Path) -> None:
        """Writes the page."""
        pathlib.Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame, the page's style cannot change the notebook's.
        style = "width: 100%; height: 80vh; border: 0"
        return f'<iframe sandbox title="Uncertainty report" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def report(
    X: Table | Path,
    y: Array | str,
    *,
    at: Table = None,
    task: Literal["auto", "regression", "classification"] = "auto",
    missing: Literal["impute", "drop", "refuse"] = "impute",
    weighting: Literal["stacking", "pseudo_bma", "bootstrap", "bma", "equal"] = "stacking",
    draws: int | None = None,
    warmup: int | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = None,
    **text_format: Any,
) -> Report:
    """Fits a linear model and two nets, weighs them, and splits their uncertainty three ways, with advice.

    Args:
        X: A frame, an array [rows, columns], or the path of a table.
        y: The targets, or the name of their column in X.
        at: The rows to advise on. By default they are up to 200 of X's.
        text_format: For a path, the keywords of `TextFormat`.
    """
    from ._training_data import frame_of, target_of  # It imports scikit-learn, which is slow.

    on = device_of(X, device)
    encoding = {"missing": missing, "task": task}
    reporter = Reporter("reporting", progress)
    options = {"weighting": weighting, "draws": draws, "warmup": warmup, "seed": seed, "progress": reporter}
    points = None if at is None else frame_of(at, is_for_training=False) | {"name": "at"}
    reading = {"format": text_format}
    if is_path(X):
        page, models, converged = _core.report_on_file(on.pool, os.fsencode(X), y, encoding, points, options, reading)
    else:
        if isinstance(y, str):
            frame = as_frame(X)
            if frame is None or y not in frame.columns:
                raise refuse("y", f"is {y!r}, which is not a column of X")
            X, y = frame.drop(columns=y), frame[y]
        features = frame_of(X)
        has_words = np.asarray(on_host(y)).dtype.kind not in "fiu" or str(getattr(y, "dtype", "")) == "category"
        target, _ = target_of(y, features, has_words and task != "regression")
        page, models, converged = _core.report_on_frame(on.pool, features, target, encoding, points, options, reading)
    if not converged:
        warn_unconverged("a model of the report has not converged: give it more draws and warmup")
    return Report(page, dict(zip(models["names"], models["weights"].tolist())), converged)
