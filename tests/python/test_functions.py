"""The areas that are plain functions, each against a peer or a closed form."""

import pickle

import incerta
import numpy as np
import oracles
import pandas as pd
import pytest
import scipy.stats
import sklearn.metrics
import torch
from sklearn.mixture import GaussianMixture


@pytest.fixture
def labelled(rng):
    probabilities = oracles.softmax(2 * rng.normal(size=(4000, 4)))
    return probabilities, (rng.random((4000, 1)) > probabilities.cumsum(1)).sum(1)


def test_calibration_of_classes(labelled):
    probabilities, labels = labelled
    scores = incerta.measure_calibration(probabilities, labels)
    assert scores.nll == pytest.approx(sklearn.metrics.log_loss(labels, probabilities))
    assert scores.accuracy == (probabilities.argmax(1) == labels).mean() and scores.ece < 0.03
    sharp = incerta.apply_temperature(probabilities, 0.5)
    np.testing.assert_allclose(sharp, oracles.softmax(2 * np.log(probabilities)))
    assert incerta.fit_temperature(sharp, labels) == pytest.approx(2, rel=0.05)
    sets = incerta.conformal_sets(sharp, incerta.conformal_threshold(sharp, labels, 0.9))
    assert sets.dtype == bool and sets[np.arange(4000), labels].mean() == pytest.approx(0.9, abs=0.005)
    doubt, wrong = -probabilities.max(1), probabilities.argmax(1) != labels
    assert incerta.auroc(doubt, wrong) == pytest.approx(sklearn.metrics.roc_auc_score(wrong, doubt))
    assert incerta.risk_coverage(doubt, wrong).risk[-1] == pytest.approx(wrong.mean())


def test_calibration_of_numbers(rng):
    means, variances, targets = np.zeros((1, 4000)), np.full((1, 4000), 4.0), 2 * rng.normal(size=4000)
    quantiles = incerta.forecast_quantiles(means, variances, [0.1, 0.5])
    np.testing.assert_allclose(quantiles[0], scipy.stats.norm.ppf([0.1, 0.5], scale=2), atol=1e-7)
    scores = incerta.score_forecast(means, variances, targets)
    np.testing.assert_allclose(scores.pit, scipy.stats.norm.cdf(targets / 2), atol=1e-7)
    assert scores.coverage[0.9] == pytest.approx(0.9, abs=0.02)
    reach = incerta.conformal_reach(means[0], variances[0], targets)
    np.testing.assert_allclose(incerta.conformal_intervals([1], [4], reach), [[1 - 3.29, 1 + 3.29]], atol=0.15)
    assert incerta.decide_number(means, variances, "pinball", quantile=0.1).action[0] == pytest.approx(quantiles[0, 0])


def test_decisions_and_picks(rng):
    logits, losses = rng.normal(size=(6, 30, 3)), rng.random((4, 3))
    expected = oracles.softmax(logits).mean(0) @ losses.T
    decision = incerta.decide(logits, "logits", losses)
    np.testing.assert_array_equal(decision.action, expected.argmin(1))
    np.testing.assert_allclose(decision.expected_loss, expected.min(1))
    picks = incerta.select_points(logits, "logits", count=3, diverse=False)
    np.testing.assert_array_equal(picks, np.argsort(-oracles.entropy_split(logits)[2])[:3])
    assert incerta.select_points(logits[..., 0]).tolist() == [logits[..., 0].var(0).argmax()]


def test_a_predictor_matches_its_pytorch_ensemble():
    torch.manual_seed(1)
    nets = [torch.nn.Sequential(torch.nn.Linear(3, 7), torch.nn.ReLU(), torch.nn.Linear(7, 2)) for _ in range(4)]
    predictor = incerta.Predictor(
        (3, 7, 2), torch.stack([torch.nn.utils.parameters_to_vector(n.parameters()) for n in nets])
    )
    inputs = torch.randn(3, 20).T
    outputs = torch.stack([net(inputs) for net in nets]).detach()
    torch.testing.assert_close(predictor.evaluate(inputs), outputs)
    torch.testing.assert_close(predictor.predict_variance(inputs).aleatoric, outputs[..., 1].exp().mean(0))
    oracles.assert_split(predictor.predict_entropy(inputs.numpy(), "logits"), outputs.numpy())


def test_a_last_layer_is_less_sure_far_from_its_data(rng):
    features, weights = rng.normal(size=(300, 4)), rng.normal(size=(3, 4))
    points = np.array([[0.1] * 4, [30.0] * 4])
    targets = features @ weights.T + 0.5 * rng.normal(size=(300, 3))
    split = incerta.LastLayerRegressor(features, weights, None, targets).split(points)
    np.testing.assert_allclose(split.mean, points @ weights.T)
    np.testing.assert_allclose(split.aleatoric, 0.25, rtol=0.25)
    assert (split.epistemic[1] > 100 * split.epistemic[0]).all()
    classes = incerta.LastLayerClassifier(features, weights).split(
        np.array([[0.0] * 4, 30 * np.linalg.svd(weights)[2][3]])
    )
    assert classes.epistemic[1] > 10 * classes.epistemic[0]


def test_leave_one_out_has_its_closed_form_and_stacking_prefers_the_true_model(rng):
    data = rng.normal(size=40)
    means = data.mean() + rng.normal(size=(2, 2000, 1)) / np.sqrt(40)
    scores = [incerta.leave_one_out(scipy.stats.norm.logpdf(data, means + bias)) for bias in (0, 3)]
    exact = scipy.stats.norm.logpdf(data, (data.sum() - data) / 39, np.sqrt(1 + 1 / 39))
    np.testing.assert_allclose(scores[0].log_predictive, exact, atol=0.02)
    assert scores[0].elpd == pytest.approx(exact.sum(), abs=0.1)
    assert incerta.weigh_models([score.log_predictive for score in scores])[0] > 0.9


def test_regressions_with_closed_forms(rng):
    X = rng.normal(size=(100, 4))
    y = 2 * X[:, 1] + rng.normal(size=100)
    posterior = incerta.fit_linear(X, y, precision=3)
    np.testing.assert_allclose(posterior.mean, np.linalg.solve(X.T @ X + 3 * np.eye(4), X.T @ y))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(posterior)).split(X).mean, X @ posterior.mean)
    assert incerta.average_subsets(X, y).best[0].predictors.tolist() == [1]


@pytest.mark.parametrize(("covariance", "theirs"), [("full", "full"), ("diagonal", "diag")])
def test_a_mixture_matches_scikit_learns(covariance, theirs, rng):
    points = np.r_[rng.normal(size=(300, 2)), rng.normal(6, 0.5, size=(150, 2))]
    mixture = incerta.fit_mixture(points, covariance=covariance)
    peer = GaussianMixture(2, covariance_type=theirs, tol=1e-8, random_state=0).fit(points)
    assert mixture.bic == pytest.approx(peer.bic(points), abs=0.01)
    np.testing.assert_allclose(mixture.log_density(points), peer.score_samples(points), atol=1e-3)
    assert (mixture.responsibilities(mixture.sample(3000)).argmax(1) == 1).mean() == pytest.approx(1 / 3, abs=0.03)


def test_rules_give_what_the_command_does(examples, command):
    rows = pd.read_csv(examples / "fan.csv")
    command("fuzzy", examples / "fan.fll", examples / "fan.csv", "-o", "out.csv")
    expected = pd.read_csv("out.csv")["fan"]
    for model in (examples / "fan.fll", (examples / "fan.fll").read_text()):
        system = incerta.FuzzySystem(model)
        np.testing.assert_allclose(system.evaluate(rows[rows.columns[::-1]])["fan"], expected)
    assert system.explain(rows.iloc[1])["results"][0]["value"] == pytest.approx(expected[1])
    assert "<svg" in system._repr_svg_()

    rules = incerta.CertaintyRules("if a then c cf 0.5\nif b then c cf 0.5", ["a", "b"])
    np.testing.assert_allclose(rules.evaluate([[1, 1], [1, 0]]), [[0.75], [0.5]])
    with pytest.raises(ValueError, match="line 2"):
        incerta.CertaintyRules("if a then c cf 0.5\nif a than c", ["a"])
