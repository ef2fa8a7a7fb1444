"""Scores `incerta fit`, with no flags, beside CatBoost on held-out rows, and prints a row of a Markdown table for each.

Usage: boosted_trees.py --incerta PROGRAM TABLE...

A TABLE is the stems of its splits, joined by commas. STEM.train.csv and STEM.test.csv have the target in a column y,
which both sides take as amounts if it holds numbers, and otherwise as classes.
CatBoost runs with its defaults on all training rows, and with 3,000 trees and early stopping on a tenth of them. The
difference is from whichever has the lower mean on the table. Its standard error is over the distinct test rows.
"""

import argparse
import tempfile
import time
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
from uci import summary_of


def catboost_losses(train: pd.DataFrame, test: pd.DataFrame, stops_early: bool) -> np.ndarray:
    features = [name for name in train.columns if name != "y"]
    categories = [name for name in features if not pd.api.types.is_numeric_dtype(train[name])]
    is_regression = pd.api.types.is_numeric_dtype(train.y)
    settings = {"cat_features": categories, "verbose": False, "allow_writing_files": False}
    if stops_early:
        settings |= {"iterations": 3000, "early_stopping_rounds": 100}
    if is_regression:
        model = catboost.CatBoostRegressor(loss_function="RMSEWithUncertainty", **settings)
    else:
        model = catboost.CatBoostClassifier(**settings)
    held = np.random.default_rng(0).random(len(train)) < 0.1
    if not is_regression:
        held &= train.y.duplicated().to_numpy()  # Every class keeps a training row.
    if stops_early:
        model.fit(train[features][~held], train.y[~held], eval_set=(train[features][held], train.y[held]))
    else:
        model.fit(train[features], train.y)
    if is_regression:
        mean, variance = model.predict(test[features]).T
        return np.asarray(np.log(2 * np.pi * variance) + (test.y - mean) ** 2 / variance) / 2
    labels = [list(model.classes_).index(label) for label in test.y]
    return -np.log(model.predict_proba(test[features])[np.arange(len(test)), labels])


def incerta_losses(program: str, stem: str, task: str) -> tuple[np.ndarray, float, bool]:
    """Gives each test row's loss, the fit's seconds, and whether it converged."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        fit = [program, "fit", f"{stem}.train.csv", "--target", "y", "--task", task, "-o", f"{folder}/model"]
        summary = summary_of(fit)
        seconds = time.perf_counter() - began
        summary_of(
            [program, "predict", f"{folder}/model", f"{stem}.test.csv", "--log-likelihood-out", f"{folder}/l.npy"]
        )
        draws = np.load(f"{folder}/l.npy").astype(np.float64)
    return np.log(len(draws)) - np.logaddexp.reduce(draws, axis=0), seconds, summary["converged"]


def score_table(program: str, stems: list[str]) -> str:
    splits, seconds, converged = [], [], []
    for stem in stems:
        train, test = (pd.read_csv(f"{stem}.{part}.csv") for part in ("train", "test"))
        task = "regression" if pd.api.types.is_numeric_dtype(train.y) else "classification"
        ours, took, has_converged = incerta_losses(program, stem, task)
        seconds.append(took)
        converged.append(has_converged)
        row = pd.util.hash_pandas_object(test, index=False).to_numpy()
        defaults, stopped = (catboost_losses(train, test, stops_early) for stops_early in (False, True))
        splits.append(pd.DataFrame({"ours": ours, "defaults": defaults, "stopped": stopped}, index=row))
    losses = pd.concat(splits)
    means = losses.mean()
    difference = losses.ours - losses[means[["defaults", "stopped"]].idxmin()]
    # A row that several splits hold out is one observation.
    error = np.sqrt(((difference - difference.mean()).groupby(level=0).sum() ** 2).sum()) / len(difference)
    return (
        f"| {Path(stems[0]).name} | {len(train):,} | {len(stems)} | {means.ours:.3f} | {means.defaults:.3f} | "
        f"{means.stopped:.3f} | {difference.mean():+.4f} | {error:.4f} | {np.mean(seconds):.0f} s | {sum(converged)} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--incerta", required=True)
    arguments = parser.parse_args()
    for table in arguments.tables:
        print(score_table(arguments.incerta, table.split(",")), flush=True)


if __name__ == "__main__":
    main()
