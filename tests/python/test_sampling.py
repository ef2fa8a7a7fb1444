import arviz
import incerta
import jax.numpy as jnp
import numba
import numpy as np
import pytest
import torch

MEAN = np.array([1.0, -2.0, 0.5])
SD = np.array([1.0, 0.1, 3.0])


def gaussian(x):
    return -0.5 * (((x - MEAN) / SD) ** 2).sum(-1), (MEAN - x) / SD**2


def assert_gaussian(draws):
    found = incerta.diagnose(np.asarray(draws))
    assert (np.abs(found.mean - MEAN) < 5 * found.mean_error).all() and found.bulk_ess.min() > 200
    np.testing.assert_allclose(found.sd, SD, rtol=0.15)


def test_a_numpy_density_gives_the_same_draws_whether_vectorised_or_not():
    one, many = (incerta.sample(gaussian, 3, draws=300, vectorized=each).posterior["x"] for each in (False, True))
    assert one.dims == ("chain", "draw", "x_dim_0")
    np.testing.assert_array_equal(one, many)
    assert_gaussian(one)


def test_a_compiled_density_gets_its_data():
    doubles = numba.types.CPointer(numba.float64)

    @numba.cfunc(numba.float64(doubles, doubles, numba.int64, doubles))
    def density(x, gradient, dimensions, data):
        total = 0.0
        for i in range(dimensions):
            gradient[i] = (data[i] - x[i]) / data[dimensions + i] ** 2
            total += 0.5 * (x[i] - data[i]) * gradient[i]
        return total

    assert_gaussian(incerta.sample(density, 3, args=(np.r_[MEAN, SD],)).posterior["x"])
    with pytest.raises(ValueError, match="args holds int64"):
        incerta.sample(density, 3, args=(np.arange(6),))


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_pytorch_density_is_differentiated_even_without_grad_mode(vectorized):
    def density(x):
        return -0.5 * (((x - mean) / sd) ** 2).sum(-1)

    mean, sd = torch.tensor(MEAN).float(), torch.tensor(SD).float()
    with torch.no_grad():
        assert_gaussian(
            incerta.sample(density, torch.zeros(3), draws=200, warmup=100, vectorized=vectorized).posterior["x"]
        )


def test_a_jax_density_of_named_parameters_gives_what_arviz_plots():
    def density(p):
        return -0.5 * (((p["x"] - MEAN) / SD) ** 2).sum() - 0.5 * jnp.sum((p["m"] - p["a"]) ** 2) - 0.5 * p["a"] ** 2

    fit = incerta.sample(density, {"a": 0.0, "x": np.zeros(3), "m": np.zeros((2, 2))})
    assert fit.posterior["m"].shape == (4, 1000, 2, 2) and fit.sample_stats["diverging"].dtype == bool
    assert_gaussian(fit.posterior["x"])
    summary = arviz.summary(fit, round_to="none")
    assert summary.loc["x[1]", "ess_bulk"] == pytest.approx(incerta.diagnose(fit.posterior["x"]).bulk_ess[1], rel=0.02)
    assert summary.loc["m[1, 0]", "sd"] == pytest.approx(2**0.5, rel=0.1)
    assert arviz.plot_trace(fit, var_names=["a"]) is not None


@pytest.mark.parametrize("length", [40, 701])
def test_diagnostics_match_arviz_on_quick_slow_and_tied_chains(length, rng):
    draws = rng.normal(size=(3, length, 4))
    for step in range(1, length):
        draws[:, step] += [0, 0.5, 0.99, 0.5] * draws[:, step - 1]
    draws[..., 3] = draws[..., 3].round()
    found = incerta.diagnose(draws)
    for at, chains in enumerate(draws.transpose(2, 0, 1)):
        assert found.r_hat[at] == pytest.approx(arviz.rhat(chains))
        assert found.bulk_ess[at] == pytest.approx(arviz.ess(chains), rel=0.01)
        assert found.mean_error[at] == pytest.approx(arviz.mcse(chains), rel=0.01)


def test_a_wrong_or_missing_gradient_is_refused():
    with pytest.raises(ValueError, match="gradient.*index 1"):
        incerta.sample(lambda x: (gaussian(x)[0], gaussian(x)[1] * [1, 2, 1]), 3)
    with pytest.raises(ValueError, match="must return the log density and its gradient"):
        incerta.sample(lambda x: gaussian(x)[0], 3)
    with pytest.raises(ValueError, match="does not depend on the position"):
        incerta.sample(lambda x: -(x @ x).detach(), torch.ones(2))
    with pytest.raises(ValueError, match="the gradients has the shape"):
        incerta.sample(lambda x: (0.0, np.zeros(2)), 3)


def test_chains_in_different_modes_warn():
    def two_modes(x):
        return -0.5 * ((np.abs(x) - 20) ** 2).sum(-1), np.sign(x) * 20 - x

    with pytest.warns(incerta.ConvergenceWarning, match="R-hat"):
        incerta.sample(two_modes, 3, chains=8, draws=100, vectorized=True, adaptation="separate", warmup=100)


def test_the_evidence_is_the_gaussians_normaliser():
    evidence = incerta.estimate_evidence(gaussian, MEAN, scale=2 * SD, vectorized=True)
    assert evidence.log_marginal_likelihood == pytest.approx(np.log(np.sqrt(2 * np.pi) * SD).sum(), abs=0.15)
