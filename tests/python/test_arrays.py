import pickle
import tracemalloc

import incerta
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import torch
from oracles import assert_split, entropy_split, softmax


def unaligned(values):
    return np.frombuffer(b" " + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def field_of_records(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


FORMS = {
    "float64": lambda x: x,
    "float32": lambda x: x.astype("f4"),
    "float16": lambda x: x.astype("f2"),
    "bfloat16": lambda x: x.astype(jnp.bfloat16),
    "long double": lambda x: x.astype(np.longdouble),
    "big-endian": lambda x: x.astype(">f4"),
    "integers": lambda x: (3 * x).astype("i2"),
    "Fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1, ::-1],
    "sliced": lambda x: x[::2, 1::3, :5],
    "broadcast": lambda x: np.broadcast_to(x[:, :1], x.shape),
    "unaligned": unaligned,
    "records": field_of_records,
    "nested lists": lambda x: x.tolist(),
    "list of arrays": list,
    "list of unlike arrays": lambda x: [x[0].astype("f4"), np.asfortranarray(x[1]), x[2]],
    "masked array": np.ma.array,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_numpy_array_gives_the_split_of_its_values(form, rng):
    draws = FORMS[form](rng.normal(size=(5, 37, 11)))
    assert_split(incerta.decompose_entropy(draws, scores="logits"), np.array(draws, np.float64))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_a_tensor_gives_tensors(dtype, rng):
    draws = torch.tensor(rng.normal(size=(11, 37, 5)), requires_grad=True).to(dtype).permute(2, 1, 0)
    for given in (draws, list(draws)):
        split = incerta.decompose_entropy(given, "logits")
        assert split.total.dtype == (torch.float64 if dtype == torch.float64 else torch.float32)
        assert_split(split, draws.detach().double().numpy())


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.float16, jnp.bfloat16, jnp.int32])
def test_a_jax_array_gives_jax_arrays(dtype, rng):
    draws = jnp.asarray(3 * rng.normal(size=(5, 37, 11))).astype(dtype)
    split = incerta.decompose_entropy(draws, "logits", top_class=True)
    assert isinstance(split.total, jax.Array) and isinstance(split.top_class, jax.Array)
    assert_split(split, np.array(draws, np.float64))


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy, jnp.asarray, list, lambda x: x.astype(jnp.bfloat16)])
def test_the_draws_are_not_copied(convert):
    draws = convert(np.zeros((64, 100, 400), "f4")[:, ::2].transpose(0, 2, 1))
    incerta.decompose_entropy(draws, "logits")
    tracemalloc.start()
    incerta.decompose_entropy(draws, "logits")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000


def test_images_keep_their_shape_and_take_masks_and_labels_of_any_framework(rng):
    logits = rng.normal(size=(4, 2, 3, 5, 6))
    mask = rng.random((2, 6, 5)).transpose(0, 2, 1) < 0.7
    labels = rng.integers(3, size=(2, 5, 6))
    split = incerta.decompose_entropy(
        logits, "logits", class_axis=2, mask=mask, labels=torch.tensor(labels * 1.0), mean=True, top_class=True
    )
    last = np.moveaxis(logits, 2, -1)
    mean = softmax(last).mean(0)
    np.testing.assert_allclose(split.epistemic, entropy_split(last)[2] * mask, atol=1e-12)
    np.testing.assert_allclose(split.mean, mean * mask[..., None], atol=1e-12)
    np.testing.assert_array_equal(split.top_class, np.where(mask, mean.argmax(-1), -1))
    of_labels = np.take_along_axis(mean, labels[..., None], -1)[..., 0]
    np.testing.assert_allclose(split.log_probability, np.log(of_labels) * mask, atol=1e-12)


def test_sigmoid_scores_are_two_classes(rng):
    logits = rng.normal(size=(4, 7, 3))
    assert_split(incerta.decompose_entropy(logits, "sigmoid_logits"), np.stack([0 * logits, logits], -1))


def test_variances_split_by_the_law_of_total_variance(rng):
    means, variances = rng.normal(size=(6, 4, 3)), rng.random((6, 4, 3))
    split = incerta.decompose_variance(means, log_variances=np.log(variances))
    np.testing.assert_allclose([split.aleatoric, split.epistemic], [variances.mean(0), means.var(0)])
    unknown = incerta.decompose_variance(pd.DataFrame(means[..., 0]), weights=[1, 1, 0, 0, 0, 0])
    assert unknown.total is None
    np.testing.assert_allclose(unknown.mean, means[:2, :, 0].mean(0))


def test_accumulators_match_one_call_and_survive_a_refusal(rng):
    draws = rng.normal(size=(6, 2, 4, 3))
    entropy, variance = incerta.EntropyAccumulator(), incerta.VarianceAccumulator()
    for draw in draws:
        entropy.add([draw], "logits")
        variance.add([draw], [draw**2])
        with pytest.raises(ValueError, match="earlier ones had"):
            entropy.add([draw.transpose(1, 0, 2)], "logits")
    assert_split(entropy.result(), draws)
    np.testing.assert_allclose(variance.result().total, draws.var(0) + (draws**2).mean(0))


def test_models_split_three_ways(rng):
    first, second = rng.normal(size=(5, 7, 3)), rng.normal(size=(9, 7, 3))
    classes = incerta.decompose_models([first, second], "logits", weights=[1, 3])
    np.testing.assert_allclose(classes.mean, (softmax(first).mean(0) + 3 * softmax(second).mean(0)) / 4)
    np.testing.assert_allclose(classes.epistemic, (entropy_split(first)[2] + 3 * entropy_split(second)[2]) / 4)
    numbers = incerta.decompose_models([first, second], variances=[first**2, second**2])
    np.testing.assert_allclose(numbers.disagreement, (first.mean(0) - second.mean(0)) ** 2 / 4)
    assert numbers.mean.shape == (7, 3)


def test_no_points_give_empty_results():
    assert incerta.decompose_entropy(np.zeros((3, 0, 4)), "logits").total.shape == (0,)


def test_a_bad_value_is_refused_with_its_place():
    draws = np.zeros((3, 4, 5))
    draws[1, 2, 3] = np.nan
    with pytest.raises(ValueError, match="draw 1, point 2") as caught:
        incerta.decompose_entropy(draws, "logits")
    assert pickle.loads(pickle.dumps(caught.value)).place.items() >= {"draw": 1, "point": 2}.items()
    with pytest.raises(ValueError, match="draw 1, point 2"):
        incerta.decompose_entropy(np.ma.array(np.zeros((3, 4, 5)), mask=np.isnan(draws)), "logits")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"scores": "logit"}, "scores is 'logit', but must be one of 'logits'"),
        ({"scores": None}, "scores is None"),
        ({"draws": np.zeros((3, 4))}, r"\[draws, points..., classes\]"),
        ({"draws": np.zeros((3, 4, 5), complex)}, "real numbers"),
        ({"draws": [[[1, 2]], [[1]]]}, "draws is not an array of numbers"),
        ({"draws": [np.zeros((4, 5)), np.zeros((4, 6))]}, r"draws\[1\] has the shape \(4, 6\)"),
        ({"weights": [1, 2]}, "weights has shape"),
        ({"labels": [0, 1, 0.5, 1]}, "labels holds 0.5 at position 2"),
        ({"mask": np.ones((2, 2), bool)}, "mask has the shape"),
        ({"class_axis": -3}, "class_axis is -3"),
        ({"temperature": 0}, "temperature is 0"),
    ],
)
def test_a_bad_argument_is_refused_by_name(arguments, words):
    with pytest.raises((ValueError, TypeError), match=words):
        incerta.decompose_entropy(**{"draws": np.zeros((3, 4, 5)), "scores": "logits"} | arguments)
