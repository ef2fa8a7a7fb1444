"""compare, average, and the three-way split of files and of fitted models."""

import json
import os
from pathlib import Path

import numpy as np
import pytest


def saved(name, values):
    np.save(name, values)
    return name


def numbers(name, **columns):
    np.savetxt(name, np.column_stack(list(columns.values())), delimiter=",", header=",".join(columns), comments="")
    return name


def likelihoods(shift, draws=400, outlier=0.0):
    random = np.random.default_rng(0)
    y = random.normal(size=12)
    y[5] += outlier
    return -((y - random.normal(y.mean() + shift, 12**-0.5, (draws, 1))) ** 2) / 2


def unreliable(incerta, *words):
    done = incerta.run("compare", *words, "--backend", incerta.backend, "--json")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["reliable"]) == (3, False)
    return summary


@pytest.mark.computes
def test_compare_takes_any_layout_and_names_unreliable_points(incerta):
    plain = likelihoods(0, outlier=14)
    files = saved("a.npy", plain), saved("b.npy", np.asfortranarray(plain.reshape(4, 100, 12)))
    summary = unreliable(incerta, *files)
    assert summary["elpd_loo"][0] == pytest.approx(summary["elpd_loo"][1], abs=1e-9)
    assert (summary["weighting"], summary["weights"]) == ("stacking", pytest.approx([0.5, 0.5]))
    assert "at point 5" in summary["cautions"][0]
    held_out, _ = incerta.rows("compare", "a.npy", "--held-out")
    assert held_out["elpd"] == pytest.approx([np.log(np.exp(plain).mean(0)).sum()])
    given, _ = incerta.rows("compare", *files, "--log-evidence", f"-700,{np.log(3) - 700}")
    assert (given["weighting"], given["weights"]) == ("bma", pytest.approx([0.25, 0.75]))
    summary, _ = incerta.rows("compare", saved("c.npy", likelihoods(0)))
    assert summary["cautions"] == [""]
    astray = np.r_[likelihoods(0, 300), likelihoods(1.5, 100)]
    summary = unreliable(incerta, saved("c.npy", astray), saved("d.npy", np.asfortranarray(astray.reshape(4, 100, 12))))
    assert all("not mixed" in caution for caution in summary["cautions"])
    assert "11 observations" in incerta.refusal("compare", "a.npy", saved("c.npy", plain[:, 1:]))


@pytest.mark.computes
def test_mixing_is_judged_at_every_point(incerta):
    values = np.random.default_rng(4).normal(-1, 0.1, (4, 100, 160))
    assert incerta.rows("compare", saved("a.npy", values))[0]["reliable"]
    values[3, :, [151, 159]] -= 0.5
    assert "above 1.2 at 2" in unreliable(incerta, saved("a.npy", values))["cautions"][0]
    values[3] -= 1
    for layout in (values.reshape(1, 400, 160), values[:, :20]):
        assert "not mixed" in unreliable(incerta, saved("a.npy", layout))["cautions"][0]


@pytest.mark.computes
def test_variances_of_several_models_split_three_ways(incerta):
    random = np.random.default_rng(1)
    means = [random.normal(shift, 1, (draws, 7)) for shift, draws in ((0, 3), (2, 5))]
    noises = [random.uniform(size=one.shape) for one in means]
    files = saved("m0.npy", means[0]), saved("m1.npy", means[1])
    noise = "--variance", saved("v0.npy", noises[0]), "--variance", saved("v1.npy", noises[1])
    summary, table = incerta.table("variance", *files, *noise, "--weights", "1,3")
    gap = (means[0].mean(0) - means[1].mean(0)) ** 2
    np.testing.assert_allclose(table["aleatoric"], noises[0].mean(0) / 4 + noises[1].mean(0) * 0.75, rtol=1e-6)
    np.testing.assert_allclose(table["epistemic"], means[0].var(0) / 4 + means[1].var(0) * 0.75, rtol=1e-6)
    np.testing.assert_allclose([table["disagreement"], table["unweighted_disagreement"]], [gap * 3 / 16, gap / 4])
    assert (summary["models"], summary["weights"], summary["weighting"]) == (list(files), [0.25, 0.75], "given")
    assert incerta.table("variance", *files)[1].dtype.names == ("epistemic", "disagreement", "unweighted_disagreement")
    assert "3 numbers" in incerta.refusal("variance", *files, "--weights", "1,2,3")


def test_weights_from_compare_keep_their_method_and_find_their_models(incerta):
    os.mkdir("ll")
    incerta.run(
        "compare",
        saved("ll/b.npy", likelihoods(0.3)),
        saved("ll/a.npy", likelihoods(0)),
        "--weighting",
        "pseudo-bma",
        "-o",
        "w.csv",
    )
    files = saved("a.npy", [[[1.0, 0.0]]]), saved("b.npy", [[[0.0, 1.0]]])
    summary, table = incerta.table("entropy", *files, "--probabilities", "--weights", "w.csv")
    weights = np.array(summary["weights"])
    assert summary["weighting"] == "pseudo-bma"
    assert weights[0] > weights[1]
    assert "some of these" in incerta.refusal(
        "entropy", "b.npy", saved("c.npy", [[[1.0, 0.0]]]), "--logits", "--weights", "w.csv"
    )
    assert table["total"] == table["disagreement"] == pytest.approx(-weights @ np.log(weights))


@pytest.mark.computes
def test_average_takes_categories_and_names_a_dependent_column(incerta):
    random = np.random.default_rng(2)
    a, b, noise = random.normal(size=(3, 60)).round(3)
    kind = np.tile(["x", "y", "z"], 20)
    y = 2 * a + 3 * (kind == "z") + noise
    Path("t.csv").write_text(
        "a,b,kind,sum,y\n" + "".join(f"{p},{q},{k},{p + q:.3f},{t}\n" for p, q, k, t in zip(a, b, kind, y, strict=True))
    )
    assert '"sum" is a combination of "a", "b"' in incerta.refusal("average", "t.csv", "--target", "y")
    summary, rows = incerta.rows("average", "t.csv", "--target", "y", "--ignore", "sum")
    assert [row[0] for row in rows] == summary["predictors"] == ["a", "b", "kind=y", "kind=z"]
    best = summary["top_models"][0]
    assert best["predictors"] == ["a", "kind=z"]
    slopes = np.linalg.lstsq(np.c_[a, kind == "z", np.ones(60)], y, rcond=None)[0][:2]
    np.testing.assert_allclose(best["slopes"], slopes * 60 / 61)


@pytest.mark.slow
def test_fitted_models_are_compared_only_on_a_fair_trial_and_then_mixed(incerta):
    a, b, noise = np.random.default_rng(3).normal(size=(3, 80))
    columns = {"a": a, "b": b, "y": a + noise / 2}
    train, test = (
        numbers(name, **{key: values[part] for key, values in columns.items()})
        for name, part in (("train.csv", slice(50)), ("test.csv", slice(50, None)))
    )
    for name in "ab":
        incerta.run("fit", train, "--target", "y", "--features", name, "--hidden", 0, "-o", name)
    incerta.run("fit", train, "--target", "y", "--hidden", 0, "--method", "ensemble", "--steps", 10, "-o", "trained")
    assert "--held-out" in incerta.refusal("compare", "a", "b", "--data", test)
    assert "not held out" in incerta.refusal("compare", "a", "b", "--data", train, "--held-out")
    assert "NUTS" in incerta.refusal("compare", "a", "trained", "--data", train)
    shuffled = numbers("shuffled.csv", **{key: values[49::-1] for key, values in columns.items()})
    summary, _ = incerta.rows("compare", "a", "b", "--data", shuffled, "--weighting", "bma")
    # Each pays about the same for its three parameters, so the Bayes factor is near the ratio of their best fits.
    residuals = [np.polyfit(x[:50], columns["y"][:50], 1, full=True)[1][0] for x in (a, b)]
    assert np.subtract(*summary["log_evidence"]) == pytest.approx(24 * np.log(residuals[1] / residuals[0]), abs=1.5)

    alone = [incerta.table("predict", name, test) for name in "ab"]
    held_out, _ = incerta.rows("compare", "a", "b", "--data", test, "--held-out")
    assert held_out["elpd"] == pytest.approx([-30 * one["nll"] for one, _ in alone])
    mixed, table = incerta.table("predict", "a", "b", test, "--weights", "0.8,0.2")
    np.testing.assert_allclose(table["mean"], 0.8 * alone[0][1]["mean"] + 0.2 * alone[1][1]["mean"])
    np.testing.assert_allclose(table["disagreement"], 0.16 * (alone[0][1]["mean"] - alone[1][1]["mean"]) ** 2)
    assert mixed["models"] == ["a", "b"]
    assert json.loads(incerta.run("predict", "a", "b", test, "--weights", "1,0", "--json").stdout)[
        "nll"
    ] == pytest.approx(alone[0][0]["nll"])
