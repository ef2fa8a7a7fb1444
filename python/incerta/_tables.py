"""Hands data frames and arrays to the library a column at a time, and names files for its readers."""

import os
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from ._devices import CPU, cast
from ._errors import refuse
from ._frameworks import Array
from ._progress import Progress, Reporter

Path = str | os.PathLike[str]
Table = Any
"""A data frame of pandas, Polars or Arrow, or an array [rows, columns]."""
MOST_UNREPEATED_LEVELS = 10
# Bools and their numbers are equal in Python, and pandas turns one into the other freely.
OTHER_SPELLINGS = {"0": "False", "1": "True", "False": "0", "True": "1"}


class TextFormat(TypedDict, total=False):
    """What a text file's content leaves in doubt. A refusal names the keyword that settles it."""

    separator: str
    skip_rows: int
    has_header: bool
    decimal: str
    encoding: str
    has_comments: bool
    keeps_totals: bool
    keeps_na: bool


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def reading_of(text_format: dict[str, Any], progress: Progress = None) -> dict[str, object]:
    return {"format": text_format, "progress": Reporter("reading", progress)}


def as_frame(table: Table) -> Any:
    """The table as a pandas frame, or None if it is no data frame."""
    if hasattr(table, "iloc"):
        return table if table.ndim == 2 else None
    return table.to_pandas() if hasattr(table, "to_pandas") and hasattr(table, "columns") else None


def names_of(frame: Any) -> list[str] | None:
    """As in scikit-learn, columns have names only if all are strings."""
    if frame is None or not all(isinstance(name, str) for name in frame.columns):
        return None
    return list(frame.columns)


def numbered(columns: int) -> list[str]:
    """The names that the command gives to an array's columns."""
    return [str(at + 1) for at in range(columns)]


def spell_level(level: object) -> str:
    """A level as a CSV file would hold it, with 3.0 as 3."""
    return str(int(level)) if isinstance(level, float | np.floating) and level.is_integer() else str(level)


def column_of(name: str, series: Any, known_levels: Sequence[str] | None = None) -> dict[str, object]:
    """A pandas column. Text, bools and categoricals are categories, unless a model's `known_levels` say otherwise."""
    if series.dtype == object:
        series = series.infer_objects()
    kind = series.dtype.kind
    if kind in "cmM":
        raise refuse(f"column {name!r}", f"holds {series.dtype}; turn it into real numbers, or drop it", "wrong_type")
    if known_levels is None:
        is_number = kind in "fiu" or (series.dtype == object and holds_numbers(series))
    else:
        is_number = not known_levels
    if is_number and kind in "fiu" and isinstance(series.dtype, np.dtype):
        return {"name": name, "values": CPU.reals(series.to_numpy(), name)}
    if is_number:
        values = series.astype(object).to_numpy(na_value=np.nan)
        return {"name": name, "values": cast(values, "float64", f"column {name!r}")}
    codes, levels = series.factorize()
    spelled = [spell_level(level) for level in levels]
    if known_levels and len(known_levels) <= 2:
        spelled = [level if level in known_levels else OTHER_SPELLINGS.get(level, level) for level in spelled]
    return {"name": name, "values": codes, "levels": spelled}


def holds_numbers(series: Any) -> bool:
    from pandas.api.types import infer_dtype

    return infer_dtype(series.dropna()) in ("integer", "floating", "mixed-integer-float", "decimal")


def columns_of_frame(frame: Any, names: Sequence[str], levels: Sequence[list[str]] | None = None) -> list[Any]:
    known: Sequence[list[str] | None] = levels or [None] * len(names)
    return [column_of(name, series, own) for name, (_, series), own in zip(names, frame.items(), known)]


def refuse_free_text(frame: Any, columns: list[Any]) -> None:
    """Ids, names, and numbers that were left as text would teach a model nothing."""
    for dtype, column in zip(frame.dtypes, columns):
        if len(column.get("levels", ())) > max(MOST_UNREPEATED_LEVELS, len(frame) / 2) and dtype.name != "category":
            name = column["name"]
            advice = "drop it, turn it into numbers, or if it is a category give it that dtype"
            raise refuse(f"column {name!r}", f"holds text that hardly repeats: {advice}", column=name)


def columns_of_array(array: Array, names: Sequence[str]) -> list[Any]:
    return [{"name": name, "values": column} for name, column in zip(names, array.T)]


def select_columns(frame: Any, names: Sequence[str], argument: str) -> Any:
    """The frame's columns of these names, in their order."""
    if list(frame.columns) == list(names):
        return frame
    for name in names:
        if name not in frame.columns:
            raise refuse(argument, f"has no column {name!r}; its columns are {list(frame.columns[:20])}", column=name)
    selected = frame[list(names)]
    if selected.shape[1] != len(names):
        raise refuse(argument, f"has more than one column named {selected.columns[selected.columns.duplicated()][0]!r}")
    return selected
