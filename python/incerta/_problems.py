"""Knapsacks, tours, portfolios and circuits. Their inputs and results are on the host, wherever `device` searches."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from . import _core
from ._devices import CPU, device_of, host_numbers, require_shape
from ._errors import refuse, warn_unconverged
from ._frameworks import Array
from ._progress import Progress, Reporter
from ._tables import Path, as_frame, is_path, reading_of, select_columns

UNBOUNDED = 2**63 - 1


@dataclass(slots=True, eq=False)
class KnapsackResult:
    """How many of each item to take. No choice is worth more than `upper_bound`."""

    counts: Array
    value: int
    upper_bound: int
    optimal: bool


@dataclass(slots=True, eq=False)
class Tour:
    """The cities in the order of a round trip."""

    order: Array
    length: float


@dataclass(slots=True, eq=False)
class Portfolio:
    """Each asset's weight, with the return's `mean` and standard deviation (`risk`)."""

    weights: Array
    shares: Array
    """With a budget, the shares to buy, which leave `cash`."""
    cash: float
    mean: float
    risk: float
    optimal: bool
    """Whether it is proved that no portfolio within the limits is better."""


@dataclass(slots=True)
class Circuit:
    """Two-input gates. They meet the truth table if `wrong_bits` is 0."""

    gates: int
    wrong_bits: int
    equations: list[str]
    verilog: str


def budget_of(seconds: float | None, evaluations: int | None, seed: int, progress: Progress) -> dict[str, object]:
    return {"seconds": seconds, "evaluations": evaluations, "seed": seed, "progress": Reporter("searching", progress)}


def solve_knapsack(
    values: Array,
    weights: Array,
    capacity: Array,
    *,
    counts: Array | Literal["unbounded"] = None,
    method: Literal["auto", "exact", "genetic"] = "auto",
    seconds: float | None = None,
    evaluations: int | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = None,
) -> KnapsackResult:
    """The most valuable choice of items within one capacity, exactly, or within several, by a genetic search.

    Args:
        values: [items]. All numbers are whole, so give prices in cents.
        weights: [items], or [capacities, items].
        counts: How many there are of each item. By default, one.
    """
    values = host_numbers(values, "values", 1, "int64")
    capacities = host_numbers(capacity, "capacity", 1, "int64")
    weights = np.atleast_2d(host_numbers(weights, "weights", dtype="int64"))
    is_unbounded = isinstance(counts, str) and counts == "unbounded"
    problem = {
        "values": values,
        "weights": require_shape(weights, "weights", (len(capacities), len(values))),
        "capacities": capacities,
        "counts": [UNBOUNDED] * len(values) if is_unbounded else host_numbers(counts, "counts", 1, "int64"),
    }
    options = budget_of(seconds, evaluations, seed, progress) | {"method": method}
    return KnapsackResult(**_core.solve_knapsack(device_of(None, device).pool, problem, options))


def shortest_tour(
    cities: Array,
    distances: Literal["euclidean", "rounded_euclidean", "matrix"] = "euclidean",
    *,
    seconds: float | None = None,
    evaluations: int | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = None,
) -> Tour:
    """A short round trip through `cities`: coordinates [cities, 2], or with distances="matrix" a symmetric matrix."""
    options = budget_of(seconds, evaluations, seed, progress)
    cities = host_numbers(cities, "cities", 2)
    if distances != "matrix" and np.shape(cities)[1:] != (2,):
        raise refuse("cities", "must be coordinates [cities, 2]; for a matrix, pass distances='matrix'", "wrong_shape")
    order, length = _core.find_tour(device_of(None, device).pool, cities, distances, options)
    return Tour(order.astype(np.int64), length)


def market_of(returns: Array, means: Array, covariance: Array, prices: Array) -> tuple[dict[str, Array], Any]:
    """The market, and the assets' pandas index if they have one."""
    if (returns is None) == (means is None) or (means is None) != (covariance is None):
        raise refuse("returns", "must be given, or else both means and covariance", "usage")
    frame = as_frame(returns)
    assets = frame.columns if frame is not None else means.index if hasattr(means, "iloc") else None
    if assets is not None and hasattr(prices, "iloc"):
        prices = prices.reindex(assets)
    if assets is not None and hasattr(covariance, "iloc"):
        covariance = select_columns(covariance, list(assets), "covariance").reindex(assets)
    if returns is None:
        means = host_numbers(means, "means", 1)
        covariance = require_shape(host_numbers(covariance, "covariance"), "covariance", means.shape * 2)
        market = {"means": means, "covariance": covariance}
    else:
        market = _core.estimate_market(CPU.pool, host_numbers(returns, "returns", 2))
    return market | {"prices": host_numbers(prices, "prices", 1)}, assets


def portfolio_of(found: dict[str, Any], assets: Any) -> Portfolio:
    def by_asset(values: Array) -> Array:
        if assets is None or len(values) == 0:
            return values if len(values) else None
        import pandas

        return pandas.Series(values, assets)

    return Portfolio(**found | {name: by_asset(found[name]) for name in ("weights", "shares")})


def choose_portfolio(
    returns: Array = None,
    *,
    means: Array = None,
    covariance: Array = None,
    prices: Array = None,
    seconds: float | None = None,
    evaluations: int | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = None,
    **limits: float,
) -> Portfolio:
    """The long-only portfolio with the best mean return less `risk_aversion` times its variance.

    Args:
        returns: [periods, assets]; or else give `means` and `covariance`. From pandas, the weights are a Series.
        prices: The price of one share of each asset, which a `budget` needs.
        limits: `risk_aversion` (1), `max_risk`, `max_assets`, `min_weight`, `max_weight`, `budget` and `lot`.
    """
    market, assets = market_of(returns, means, covariance, prices)
    options = budget_of(seconds, evaluations, seed, progress) | limits
    return portfolio_of(_core.choose_portfolio(device_of(None, device).pool, market, options), assets)


def efficient_front(
    returns: Array = None,
    *,
    points: int = 100,
    means: Array = None,
    covariance: Array = None,
    prices: Array = None,
    seconds: float | None = None,
    evaluations: int | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = None,
    **limits: float,
) -> list[Portfolio]:
    """Up to `points` portfolios that no other beats in both mean and risk, safest first. See `choose_portfolio`."""
    market, assets = market_of(returns, means, covariance, prices)
    options = budget_of(seconds, evaluations, seed, progress) | limits
    front = _core.efficient_front(device_of(None, device).pool, market, options, points)
    return [portfolio_of(found, assets) for found in front]


def evolve_circuit(
    table: Array | Path,
    *,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    fabric: Literal["gates", "pla"] = "gates",
    cells: int | None = None,
    seconds: float | None = None,
    evaluations: int | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = None,
) -> Circuit:
    """Searches for a small circuit that meets a truth table. Warns if it finds none.

    Args:
        table: The path of a PLA file, or [2^inputs] or [2^inputs, outputs] of 0, 1 and -1 for a don't-care. The first
            input is the highest bit of a row's number.
        inputs: With `outputs`, the names of an array's signals.
    """
    pool = device_of(None, device).pool
    options = budget_of(seconds, evaluations, seed, progress) | {"start": {"fabric": fabric, "cells": cells}}
    if is_path(table):
        circuit = Circuit(*_core.circuit_for_file(pool, os.fsencode(table), options, reading_of({}, progress)))
    else:
        entries = host_numbers(table, "table", dtype="int8")
        entries = entries[:, None] if entries.ndim == 1 else entries
        if entries.ndim != 2 or not np.isin(entries, (-1, 0, 1)).all():
            raise refuse("table", "must be [rows] or [rows, outputs] of 0, 1 and -1")
        inputs = inputs or [f"x{at}" for at in range(len(entries).bit_length() - 1)]
        outputs = outputs or [f"y{at}" for at in range(entries.shape[1])]
        require_shape(entries, "table", (2 ** len(inputs), len(outputs)))
        circuit = Circuit(*_core.circuit_for_table(pool, entries, list(inputs), list(outputs), options))
    if circuit.wrong_bits:
        warn_unconverged(f"the table was not met, in {circuit.wrong_bits} bits: try more seconds or cells")
    return circuit
