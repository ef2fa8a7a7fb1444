import html
import pickle

import incerta
import numpy as np
import pandas as pd
import pytest
import sklearn.exceptions
import torch
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

QUICK = {"hidden": 8, "method": "ensemble", "chains": 2, "steps": 300, "draws": 8}
pytestmark = pytest.mark.filterwarnings("ignore::incerta.ConvergenceWarning")


@parametrize_with_checks([incerta.Regressor(**QUICK), incerta.Classifier(**QUICK)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture
def houses(rng):
    rows = 200
    frame = pd.DataFrame(
        {
            "area": rng.uniform(1, 3, rows).round(3),
            "rooms": pd.array(rng.integers(1, 6, rows), "Int64"),
            "town": pd.Categorical(rng.choice(["Ayr", "Bath", "Cork"], rows)),
            "roof": rng.choice(["flat", "gable"], rows),
            "garden": rng.random(rows) < 0.5,
        }
    )
    price = 3 * frame.area + 2 * (frame.town == "Bath") - frame.garden + 0.1 * rng.normal(size=rows)
    frame.loc[::9, "rooms"] = pd.NA
    frame.loc[::11, "roof"] = None
    return frame, price.rename("price")


def test_a_linear_fit_has_the_least_squares_line_and_its_noise(rng):
    X = rng.normal(size=(500, 3))
    y = X @ [1, -2, 0.5] + 4 + 0.3 * rng.normal(size=500)
    model = incerta.Regressor(hidden=()).fit(X, y)
    design = np.c_[X, np.ones(500)]
    line = design @ np.linalg.lstsq(design, y)[0]
    split = model.split(X)
    assert (model.method_, model.converged_) == ("exact", True)
    np.testing.assert_allclose(split.mean, line, atol=0.01)
    np.testing.assert_allclose(split.aleatoric, np.var(y - line), rtol=0.05)
    np.testing.assert_allclose(model.predict(X, return_std=True)[1] ** 2, split.total)
    np.testing.assert_allclose(incerta.decompose_variance(*model.predict_draws(X)).total, split.total, rtol=1e-4)
    assert model.split([[0, 0, 0], [0, 50, 0]]).outside.tolist() == [False, True]


def test_the_default_fit_takes_a_frame_with_categories_and_gaps(houses):
    frame, price = houses
    model = incerta.Regressor().fit(frame[:150], price[:150])
    assert model.score(frame[150:], price[150:]) > 0.98
    shuffled = frame.assign(other=1)[["other", *frame.columns[::-1]]]
    np.testing.assert_array_equal(model.predict(shuffled), model.predict(frame))
    np.testing.assert_array_equal(model.predict(frame.to_numpy()), model.predict(frame))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(frame), model.predict(frame))
    assert model.split(frame[:2].assign(town=["Ayr", "Elsewhere"])).outside.tolist() == [False, True]


def test_a_category_of_many_levels_is_embedded(rng):
    effects = rng.normal(size=100)
    codes = rng.integers(100, size=1500)
    frame = pd.DataFrame({"shop": [f"s{code}" for code in codes]})
    assert cross_val_score(incerta.Regressor(**QUICK), frame, effects[codes], cv=2).min() > 0.8


def test_the_command_and_the_package_share_model_files(houses, command):
    frame, price = houses
    frame.assign(price=price).to_csv("houses.csv", index=False)
    incerta.Regressor(hidden=()).fit(frame, price).save("python.model")
    command("fit", "houses.csv", "--target=price", "--hidden=0", "--missing=impute", "-o", "command.model")
    ours = incerta.Regressor.load("python.model").predict(frame)
    np.testing.assert_allclose(incerta.Regressor.load("command.model").predict(frame), ours, atol=1e-4)
    command("predict", "python.model", "houses.csv", "--missing=impute", "-o", "out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv")["mean"], ours, atol=1e-4)
    with pytest.raises(ValueError, match="Regressor.load"):
        incerta.Classifier.load("python.model")


@pytest.mark.parametrize("labels", [["b", "C", "a"], [10, 9, -1], [True, False, True]])
def test_a_loaded_classifier_has_sorted_classes_of_the_right_type(labels, rng, command):
    codes = rng.integers(3, size=150)
    frame = pd.DataFrame({"x": (codes + 0.1 * rng.normal(size=150)).round(3), "y": np.array(labels)[codes]})
    frame.to_csv("table.csv", index=False)
    quick = ["--hidden=8", "--method=ensemble", "--steps=600"]
    command("fit", "table.csv", "--target=y", "--task=classification", *quick, "-o", "table.model")
    model = pickle.loads(pickle.dumps(incerta.Classifier.load("table.model")))
    assert model.classes_.tolist() == sorted(set(labels))
    assert model.score(frame, frame.y) > 0.98


def test_a_model_of_version_1_opens(examples):
    path = examples.parent / "tests/cli/version-1.model"
    assert incerta.Regressor.load(path).n_features_in_ > 0


def test_tensors_give_tensors_and_gaps_are_filled(rng):
    X = rng.normal(size=(100, 2))
    model = incerta.Classifier(hidden=()).fit(torch.tensor(X), torch.tensor(X[:, 0] > 0))
    X[3, 1] = np.nan
    split = model.split(torch.tensor(X))
    assert split.outside.nonzero().flatten().tolist() == [3]
    assert model.predict(torch.tensor(X)).dtype == torch.bool
    np.testing.assert_allclose(split.mean[4:], model.predict_proba(X)[4:], atol=1e-6)


def test_bad_tables_are_refused_with_their_place(houses):
    frame, price = houses
    model = incerta.Regressor(hidden=())
    with pytest.raises(ValueError, match=r'element \[0, 1\], in column "rooms", is NaN.*missing=.*impute'):
        incerta.Regressor(missing="refuse").fit(frame, price)
    with pytest.raises(ValueError, match="column 'sold' holds datetime"):
        model.fit(frame.assign(sold=pd.Timestamp("2020-01-01")), price)
    with pytest.raises(ValueError, match="y is missing .* at position 5"):
        model.fit(frame, price.mask(price.index == 5))
    model.fit(frame, price)
    with pytest.raises(ValueError, match="has no column 'town'"):
        model.predict(frame.drop(columns="town"))
    with pytest.raises(ValueError, match="column 'area' is not an array of numbers"):
        model.predict(frame.assign(area="large"))
    with pytest.raises(FileNotFoundError):
        incerta.Regressor.load("absent.model")


def test_a_fit_that_has_not_converged_warns_at_the_callers_line(houses):
    with pytest.warns(sklearn.exceptions.ConvergenceWarning, match="not converged") as caught:
        model = incerta.Regressor(8, warmup=5, draws=10).fit(*houses)
    assert not model.converged_ and caught[0].filename == __file__


def test_tuning_gives_a_fitted_estimator(houses):
    assert incerta.Regressor().tune(*houses, candidates=4).score(*houses) > 0.9


def test_the_report_shows_in_a_notebook_and_keeps_text_as_text(houses):
    frame, price = houses
    frame = frame[["area", "town"]].rename(columns={"area": '"><script>x'}).assign(price=price)[:60]
    report = incerta.report(frame, "price", draws=50, warmup=50, at=frame[:3])
    assert sum(report.weights.values()) == pytest.approx(1) and "linear" in report.weights
    assert "<script" not in report.html and "<script>x" in html.unescape(report.html)
    shown = report._repr_html_()
    assert html.unescape(shown.split('srcdoc="')[1].split('"')[0]) == report.html


def test_a_file_and_its_frame_give_one_report(examples):
    options = {"draws": 50, "warmup": 50}
    of_frame = incerta.report(pd.read_csv(examples / "gap.csv"), "response", **options)
    assert incerta.report(examples / "gap.csv", "response", **options).weights == of_frame.weights


def test_a_category_is_known_by_its_value_whatever_its_dtype(rng):
    codes = rng.integers(2, size=60)
    frame = pd.DataFrame({"flag": codes == 1, "large": pd.Categorical(10**17 + rng.integers(2, size=60))})
    model = incerta.Regressor(()).fit(frame, 10 * codes + 0.01 * rng.normal(size=60))
    for other in (frame.astype("int64"), frame.astype({"flag": float}), frame.astype(object)):
        np.testing.assert_array_equal(model.predict(other), model.predict(frame))


def test_columns_named_by_numbers_are_still_found_by_name(rng):
    frame = pd.DataFrame(rng.normal(size=(30, 2)), columns=["1", "2"])
    model = incerta.Regressor(()).fit(frame, frame["1"])
    np.testing.assert_array_equal(model.predict(frame[["2", "1"]]), model.predict(frame))


def test_a_masked_or_blank_target_is_refused(rng):
    X = rng.normal(size=(4, 1))
    with pytest.raises(ValueError, match="y is missing .* position 2"):
        incerta.Regressor().fit(X, np.ma.array([1, 2, 1e6, 3], mask=[0, 0, 1, 0]))
    with pytest.raises(ValueError, match="y is missing .* position 2"):
        incerta.Classifier().fit(X, ["a", "b", "", "a"])


def test_numbers_among_objects_are_numbers_and_text_that_hardly_repeats_is_refused(houses):
    frame, price = houses
    frame["area"] = frame["area"].astype("Float64").mask(frame.index == 3)
    model = incerta.Regressor(()).fit(frame, price)
    np.testing.assert_array_equal(
        incerta.Regressor(()).fit(frame.astype(object), price).predict(frame), model.predict(frame)
    )
    with pytest.raises(ValueError, match="column 'area' holds text that hardly repeats"):
        model.fit(frame.astype({"area": str}), price)


def test_probabilities_sum_to_one_and_nullable_labels_keep_their_type(rng):
    X = rng.normal(size=(60, 2))
    model = incerta.Classifier(**QUICK).fit(X, pd.Series((X > 0).sum(1), dtype="Int64"))
    np.testing.assert_allclose(model.predict_proba(X).sum(1), 1, rtol=1e-15)
    assert model.predict(X).dtype == np.int64
