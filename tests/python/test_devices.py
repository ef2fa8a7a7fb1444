"""Arrays of one framework on one device. INCERTA_ARRAYS lists those, as in "torch:cuda jax:cuda"."""

import contextlib
import importlib
import os
import sys
from types import SimpleNamespace

import incerta
import numpy as np
import oracles
import pytest


@pytest.fixture(params=os.environ.get("INCERTA_ARRAYS", "torch:cpu jax:cpu").split())
def arrays(request, monkeypatch):
    """`put` makes such an array. `get` checks that a result is one, and gives it as NumPy's."""
    name, device = request.param.split(":")
    module = importlib.import_module(name.replace("-", "_"))
    if name == "stand-in":
        monkeypatch.setitem(sys.modules, "cupy", module)
    on_gpu = device == "cuda"

    def put(values):
        if name == "torch":
            return module.tensor(np.asarray(values), device=device)
        return (
            module.device_put(np.asarray(values), module.devices(device)[0])
            if name == "jax"
            else module.asarray(values)
        )

    def get(array):
        like = put([0.0])
        assert type(array) is type(like) and array.device == like.device
        return array.cpu().numpy() if name == "torch" else np.asarray(array) if name == "jax" else array.get()

    def other_stream():
        if name == "jax" or not on_gpu:
            return contextlib.nullcontext()
        return module.cuda.stream(module.cuda.Stream()) if name == "torch" else module.cuda.Stream(non_blocking=True)

    return SimpleNamespace(name=name, module=module, device=device, put=put, get=get, other_stream=other_stream)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
def test_entropy_splits_in_place(arrays, dtype, rng):
    logits = (2 * rng.normal(size=(5, 2, 9, 11))).astype(dtype)
    mask = np.ones((2, 9), bool)
    for draws in (
        arrays.put(logits),
        arrays.put(logits.T).T if arrays.name != "torch" else arrays.put(logits.T).permute(3, 2, 1, 0),
        [*map(arrays.put, logits)],
    ):
        split = incerta.decompose_entropy(draws, "logits", mask=mask, weights=[1] * 5, top_class=True)
        oracles.assert_split(split, logits, arrays.get)
        np.testing.assert_array_equal(arrays.get(split.top_class), oracles.softmax(logits).mean(0).argmax(-1))


def test_bfloat16_is_read_as_it_is(arrays, rng):
    if arrays.name not in ("torch", "jax"):
        pytest.skip("CuPy has no bfloat16")
    logits = rng.integers(-20, 20, (4, 9, 11)).astype("f4") / 8
    draws = arrays.put(logits)
    halved = draws.bfloat16() if arrays.name == "torch" else draws.astype("bfloat16")
    oracles.assert_split(incerta.decompose_entropy(halved, "logits"), logits, arrays.get)


def test_work_follows_what_is_queued_on_the_current_stream(arrays, rng):
    logits = rng.normal(size=(4, 50, 10)).astype("f4")
    with arrays.other_stream() as stream:
        draws = arrays.put(logits)
        if arrays.device == "cuda" and arrays.name != "stand-in":
            # A call that did not wait for these products would read the draws before they are doubled.
            slow = arrays.put(np.eye(4096, dtype="f4"))
            for _ in range(20):
                slow = slow @ slow
            draws = draws * (2 * slow[0, 0])
        else:
            draws = draws * 2
        oracles.assert_split(incerta.decompose_entropy(draws, "logits"), 2 * logits, arrays.get)
    if arrays.name == "stand-in":
        assert arrays.module.exports[-4:] == [stream.ptr] * 4


def test_a_bad_value_has_its_place(arrays):
    means = np.zeros((3, 4), "f4")
    means[2, 1] = np.inf
    with pytest.raises(ValueError, match="draw 2, point 1"):
        incerta.decompose_variance(arrays.put(means))


def test_graphs_and_chains(arrays, rng):
    adjacency = rng.random((30, 30)) < 0.2
    edges = np.argwhere(adjacency).astype("i4")
    expected = oracles.pagerank(adjacency, teleport=np.arange(30.0))
    ranking = incerta.pagerank(arrays.put(edges), personalization=np.arange(30), nodes=30)
    np.testing.assert_allclose(arrays.get(ranking.scores), expected, atol=2e-6)
    assert list(ranking.top(2)) == np.argsort(-expected)[:2].tolist()
    named = incerta.pagerank(edges, personalization=np.arange(30), nodes=30, device=arrays.device)
    assert type(named.scores) is np.ndarray
    np.testing.assert_allclose(named.scores, expected, atol=2e-6)
    np.testing.assert_allclose(
        arrays.get(incerta.stationary(arrays.put([[0.75, 0.25], [0.5, 0.5]]))), [2 / 3, 1 / 3], 1e-6
    )


def test_a_net_and_rules_serve_the_inputs_device(arrays, rng):
    weights, inputs = rng.normal(size=(6, 4)).astype("f4"), rng.normal(size=(10, 3)).astype("f4")
    split = incerta.Predictor((3, 1), arrays.put(weights)).predict_variance(arrays.put(inputs))
    np.testing.assert_allclose(arrays.get(split.epistemic), (inputs @ weights[:, :3].T + weights[:, 3]).var(1), 1e-4)
    rules = incerta.CertaintyRules("if a then b cf 0.5", ["a"])
    np.testing.assert_allclose(arrays.get(rules.evaluate(arrays.put([[1.0], [0.5]]))), [[0.5], [0.25]])


def test_an_estimator_fits_and_predicts(arrays, rng):
    X = rng.normal(size=(60, 2)).astype("f4")
    y = X @ [1, -2] + 0.01 * rng.normal(size=60)
    model = incerta.Regressor((), draws=50).fit(arrays.put(X), arrays.put(y))
    np.testing.assert_allclose(arrays.get(model.predict(arrays.put(X))), y, atol=0.1)
    X[1, 0] = np.nan
    assert np.flatnonzero(arrays.get(model.split(arrays.put(X)).outside)).tolist() == [1]


def test_a_search_gives_its_function_the_same_arrays(arrays):
    def function(x):
        arrays.get(x)
        return ((x - 1) ** 2).sum(0)

    best = incerta.minimize(function, arrays.put([[-5.0, 5.0]] * 2), vectorized=True, evaluations=600)
    np.testing.assert_allclose(arrays.get(best.x), 1, atol=0.02)


@pytest.mark.filterwarnings("ignore::incerta.ConvergenceWarning")
def test_a_density_is_sampled(arrays, monkeypatch):
    # A GPU machine may lack xarray.
    monkeypatch.setattr("incerta._sampling.tree_of", lambda layout, draws, *others: draws)

    def density(x):
        value = -((x - 3) ** 2).sum(-1) * 0.5
        return value if arrays.name in ("torch", "jax") else (value, -(x - 3))

    draws = incerta.sample(density, arrays.put(np.zeros(2, "f4")), chains=8, draws=50, warmup=50, vectorized=True)
    assert (draws.mean(), draws.std()) == pytest.approx((3, 1), abs=0.25)
