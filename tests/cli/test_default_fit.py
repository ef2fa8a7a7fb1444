"""What `fit` chooses by itself, and the inputs that it embeds or reads from arrays."""

import numpy as np
import pytest
from test_fit import BRIEF, fit, write_numbers


def ideal_nll(errors, sd):
    return np.mean(np.log(2 * np.pi * sd**2) + (errors / sd) ** 2) / 2


@pytest.mark.slow
def test_the_search_finds_that_a_table_needs_a_mixture_and_embeddings(incerta):
    random = np.random.default_rng(0)
    day = random.integers(0, 150, 24_000)
    errors = random.normal(0, 0.1, 24_000)
    y = random.normal(size=150)[day] + random.choice([-1, 1], 24_000) + errors
    train = write_numbers("train.csv", x=day[4000:] + 0.5, y=y[4000:])
    summary, _ = fit(incerta, train, "--method", "ensemble", "--seconds", 12)
    assert (summary["likelihood"], summary["embeddings"]) == ("mixture", 1)
    test = write_numbers("test.csv", x=day[:4000] + 0.5, y=y[:4000])
    assert incerta.table("predict", "model", test)[0]["nll"] < ideal_nll(errors, 0.1) + np.log(2) + 0.15


@pytest.mark.slow
def test_a_category_of_many_levels_is_embedded(incerta):
    random = np.random.default_rng(1)
    shop = random.integers(0, 300, 14_000)
    x, errors = random.normal(size=(2, 14_000))
    y = random.normal(size=300)[shop] + random.normal(size=300)[shop] * x + 0.3 * errors
    names = np.char.add("shop ", shop.astype(str))
    train = write_numbers("train.csv", shop=names[2000:], x=x[2000:], y=y[2000:])
    flags = ["--hidden", 32, "--method", "ensemble", "--chains", 4]
    summary, _ = fit(incerta, train, *flags)
    assert summary["converged"] and summary["embeddings"] == 1
    assert summary["relevance"]["shop"] > summary["relevance"]["x"]
    test = write_numbers("test.csv", shop=names[:2000], x=x[:2000], y=y[:2000])
    assert incerta.table("predict", "model", test)[0]["nll"] < ideal_nll(0.3 * errors, 0.3) + 0.12
    new = write_numbers("new.csv", shop=["shop 7", "another"], x=[0, 0])
    known, unknown = incerta.table("predict", "model", new)[1]["epistemic"]
    assert unknown > 10 * known
    assert "--weights-out: cannot hold" in incerta.refusal("predict", "model", test, "--weights-out", "weights.npy")
    assert fit(incerta, train, *BRIEF, "--embeddings", "none")[0]["widths"][0] == 65


@pytest.mark.slow
def test_pairs_of_levels_are_learnt_from_target_statistics(incerta):
    random = np.random.default_rng(2)
    user, item = random.integers(0, 70, (2, 12_000))
    likes = random.integers(0, 2, (70, 70))[user, item]

    def table(name, rows):
        names = {"user": np.char.add("u", user[rows].astype(str)), "item": np.char.add("i", item[rows].astype(str))}
        return write_numbers(name, **names, y=likes[rows])

    train, test = table("train.csv", slice(2000, None)), table("test.csv", slice(2000))
    relevance = fit(incerta, train, "--hidden", 8, "--method", "ensemble", "--chains", 4)[0]["relevance"]
    assert relevance["user"] == pytest.approx(0.5, abs=0.1)
    assert "flatter" in incerta.run("predict", "model", train).stderr
    # A pair is new with a chance of exp(-10,000 / 4,900), and then costs log(2), which makes 0.09.
    summary, columns = incerta.table("predict", "model", test)
    assert summary["nll"] < 0.15
    assert not any(columns["outside"])
    assert "cannot leave a row out" in incerta.refusal("compare", "model", "model", "--data", train)
    assert "not held out" in incerta.refusal("compare", "model", "model", "--data", train, "--held-out")


@pytest.mark.slow
def test_target_statistics_find_nothing_in_noise(incerta):
    random = np.random.default_rng(3)
    columns = {name: np.char.add(name, (random.zipf(1.2, 8000) % 500).astype(str)) for name in "ab"}
    columns["y"] = random.integers(0, 2, 8000)
    train = write_numbers("train.csv", **{name: column[4000:] for name, column in columns.items()})
    test = write_numbers("test.csv", **{name: column[:4000] for name, column in columns.items()})
    fit(incerta, train, "--hidden", 32, "--embeddings", "all", "--method", "ensemble", "--chains", 4)
    assert incerta.table("predict", "model", test)[0]["nll"] < np.log(2) + 0.005


@pytest.mark.slow
def test_classes_that_many_inputs_each_mark_get_an_ensemble(incerta):
    random = np.random.default_rng(4)
    y = random.integers(0, 2, 1200)
    # An input says something only by whether it is near 0, which a smooth net of a few rows cannot see.
    x = random.normal(size=(12, 1200)) * np.where(random.random((12, 1200)) < 0.2 + 0.5 * y, 0.01, 1)
    train = write_numbers("train.csv", **{f"x{j}": x[j, :200] for j in range(12)}, y=y[:200])
    test = write_numbers("test.csv", **{f"x{j}": x[j, 200:] for j in range(12)}, y=y[200:])
    summary, _ = fit(incerta, train)
    assert summary["method"] == "ensemble" and summary["converged"]
    assert incerta.table("predict", "model", test)[0]["nll"] < 0.3


@pytest.mark.slow
def test_an_ensembles_density_has_no_gaps_far_from_the_data(incerta):
    x = np.linspace(-1, 1, 400)
    flags = ["--method", "ensemble", "--hidden", 8, "--noise", "constant", "--chains", 4, "--draws", 1]
    fit(incerta, write_numbers("train.csv", x=x, y=np.sin(3 * x)), *flags, "--steps", 3000)
    far = incerta.table("predict", "model", write_numbers("far.csv", x=[30]))[1]
    assert far["epistemic"][0] > 1000 * far["aleatoric"][0]
    errors = np.linspace(-1, 1, 50) * np.sqrt(far["total"][0])
    test = write_numbers("test.csv", x=np.full(50, 30), y=far["mean"][0] + errors)
    assert incerta.table("predict", "model", test)[0]["nll"] < ideal_nll(errors, np.sqrt(far["total"][0])) + 1


# Nets that are trained on the same rows agree far more closely than they are right.
@pytest.mark.slow
def test_an_ensembles_epistemic_part_covers_the_true_function(incerta):
    random = np.random.default_rng(2)
    x = random.uniform(-2, 2, (42_000, 2))
    truth = np.sin(2 * x[:, 0]) * x[:, 1]
    np.save("x.npy", x[2000:])
    np.save("y.npy", truth[2000:] + random.normal(0, 0.5, 40_000))
    np.save("new.npy", x[:2000])
    fit(incerta, "x.npy", "--hidden", "24,24", target="y.npy")
    table = incerta.table("predict", "model", "new.npy")[1]
    squares = (table["mean"] - truth[:2000]) ** 2 / table["epistemic"]
    assert np.mean(squares < 1.96**2) > 0.88
    assert np.mean(squares < 0.674**2) < 0.75


@pytest.mark.slow
def test_a_fit_that_is_starved_of_time_gives_a_model_and_says_so(incerta):
    a, b, noise = np.random.default_rng(3).normal(size=(3, 3000))
    data = write_numbers("data.csv", a=a, b=b, y=np.sin(3 * a * b) + noise / 10)
    for flags in ([], ["--method", "nuts"]):
        assert not fit(incerta, data, "--seconds", 0.001, *flags)[0]["converged"]
        assert np.isfinite(incerta.table("predict", "model", data)[0]["nll"])


@pytest.mark.slow
def test_a_wide_logistic_regression_is_neither_timid_nor_rash(incerta):
    random = np.random.default_rng(4)
    labels = random.integers(0, 4, 2200)
    x = 0.25 * random.normal(size=(4, 200))[labels] + random.normal(size=(2200, 200))
    for name, rows in (("train", slice(200)), ("test", slice(200, None))):
        np.save(f"{name}.npy", x[rows].astype(np.float32))
        np.save(f"{name}-labels.npy", labels[rows])
    assert fit(incerta, "train.npy", "--hidden", 0, "--method", "laplace", target="train-labels.npy")[0]["converged"]
    summary, rows = incerta.rows("predict", "model", "test.npy", "--target", "test-labels.npy")
    assert summary["accuracy"] > 0.9
    assert np.mean([max(map(float, row[1:5])) for row in rows]) == pytest.approx(summary["accuracy"], abs=0.05)


def test_an_array_gives_the_same_model_as_its_text(incerta):
    x = np.random.default_rng(5).normal(size=(30, 2)).round(3)
    x[4, 1] = np.nan
    y = np.where(x[:, 0] > 0, 7, -1)
    np.save("x.npy", np.asfortranarray(x))
    np.save("y.npy", y)
    assert "element [4, 1] is NaN" in incerta.refusal("fit", "x.npy", "--target", "y.npy")
    fit(incerta, write_numbers("data.csv", a=x[:, 0], b=x[:, 1], y=y), *BRIEF, "--missing", "impute")
    expected = incerta.rows("predict", "model", "data.csv", "--missing", "impute")
    assert "fitted to a text table" in incerta.refusal("predict", "model", "x.npy", "--missing", "impute")
    assert fit(incerta, "x.npy", *BRIEF, "--missing", "impute", target="y.npy")[0]["classes"] == ["-1", "7"]
    got = incerta.rows("predict", "model", "x.npy", "--missing", "impute", "--target", "y.npy")
    assert (got[0]["nll"], got[1]) == (expected[0]["nll"], expected[1])
    np.save("short.npy", y[1:])
    assert "30 rows" in incerta.refusal("fit", "x.npy", "--target", "short.npy")
    for command in ("fit", "tune", "report"):
        assert incerta.run(command, "x.npy", "--target", "y.npy", "--missing", "drop", "-o", "y.npy").returncode != 0
    assert list(np.load("y.npy")) == list(y)


@pytest.mark.slow
def test_draws_of_the_last_layer_do_not_blur_classes_that_hardly_overlap(incerta):
    random = np.random.default_rng(5)
    y = random.integers(0, 30, 5000)
    x = random.normal(size=(10, 30))[:, y] + 0.4 * random.normal(size=(10, 5000))
    train = write_numbers("train.csv", **{f"x{j}": x[j, :3000] for j in range(10)}, y=y[:3000])
    test = write_numbers("test.csv", **{f"x{j}": x[j, 3000:] for j in range(10)}, y=y[3000:])
    flags = ["--task", "classification", "--method", "ensemble", "--hidden", 64, "--activation", "relu", "--chains", 4]
    nll = {}
    for draws in (1, 16):
        fit(incerta, train, *flags, "--steps", 1000, "--draws", draws)
        nll[draws] = incerta.table("predict", "model", test)[0]["nll"]
    assert nll[16] < nll[1] + 0.01
