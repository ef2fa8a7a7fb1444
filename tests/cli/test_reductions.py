import os
from pathlib import Path

import numpy as np
import pytest


def entropy(p):
    return -(p * np.log(np.where(p > 0, p, 1))).sum(-1)


def softmax(logits):
    masses = np.exp(logits.astype(float) - logits.max(-1, keepdims=True))
    return masses / masses.sum(-1, keepdims=True)


def assert_entropies(table, logits, weights=None):
    p = softmax(logits)
    total, aleatoric = entropy(np.average(p, 0, weights)), np.average(entropy(p), 0, weights)
    np.testing.assert_allclose(table["total"], total, rtol=1e-5)
    np.testing.assert_allclose(table["aleatoric"], aleatoric, rtol=1e-5)
    np.testing.assert_allclose(table["epistemic"], total - aleatoric, rtol=1e-3)


def normal(*shape, dtype="f4", order="C"):
    return np.random.default_rng(1).standard_normal(shape).astype(dtype, order=order)


@pytest.mark.computes
@pytest.mark.parametrize(("dtype", "order"), [("<f2", "C"), ("<f4", "F"), (">f4", "C"), ("<f8", "F")])
def test_entropy_reads_each_type_and_order(incerta, dtype, order):
    logits = normal(5, 7, 3, dtype=dtype, order=order)
    np.save("draws.npy", logits)
    summary, table = incerta.table("entropy", "draws.npy", "--logits")
    assert_entropies(table, logits)
    assert summary["total"] == pytest.approx(table["total"].mean())
    assert set(summary["seconds"]) == {"read", "prepare", "compute", "write"}


@pytest.mark.computes
def test_calibration_keeps_a_likelihood_too_small_for_float(incerta):
    np.save("draws.npy", np.array([[[0, -200], [0, 0]], [[0, -300], [np.log(3), 0]]], "f4"))
    Path("labels.csv").write_text("\ufefflabel\r\n1\r\n0\r\n")
    summary, _ = incerta.table("entropy", "draws.npy", "--logits", "--labels", "labels.csv")
    assert summary["accuracy"] == 0.5
    assert summary["nll"] == pytest.approx((200 + np.log(2) - np.log(0.625)) / 2)
    assert summary["ece"] == pytest.approx((1 + 0.375) / 2)
    assert summary["brier"] == pytest.approx((2 + 2 * 0.375**2) / 2)


@pytest.mark.computes
def test_variance_takes_each_kind_of_noise(incerta):
    means, logs = normal(6, 9, order="F"), normal(9, 6, dtype="f8").T.copy()
    for name, values in {"mean": means, "log": logs, "variance": np.exp(logs)}.items():
        np.save(name, values)
    for noise in (["--variance", "variance.npy"], ["--log-variance", "log.npy"]):
        _, table = incerta.table("variance", "mean.npy", *noise)
        np.testing.assert_allclose(table["total"], means.astype(float).var(0) + np.exp(logs).mean(0), rtol=1e-12)
    assert incerta.table("variance", "mean.npy")[1].dtype.names == ("epistemic",)


@pytest.mark.parametrize(("shape", "order"), [((1100, 420, 10), "C"), ((4400, 2, 1000), "F"), ((3, 30, 9000), "F")])
def test_entropy_of_a_file_of_many_tiles(incerta, shape, order):
    incerta.backend = "cpu"
    logits, weights = normal(*shape, order=order), normal(shape[0], dtype="f8") ** 2
    np.save("draws.npy", logits)
    np.save("weights.npy", weights)
    _, table = incerta.table("entropy", "draws.npy", "--logits", "--draw-weights", "weights.npy")
    assert_entropies(table, logits, weights)
    logits[-1, -1, 2] = np.nan
    np.save("draws.npy", logits)
    place = f"draws.npy: NaN at draw {shape[0] - 1}, point {shape[1] - 1}, class 2"
    assert place in incerta.refusal("entropy", "draws.npy", "--logits")


@pytest.mark.skipif("INCERTA_SANITIZED" in os.environ, reason="sanitizers need address space")
def test_a_file_larger_than_memory(incerta):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    means = np.lib.format.open_memmap("mean.npy", "w+", "f4", (2000, 50_000))
    means[7, -1] = 2000
    means.flush()
    done = incerta.run("variance", "mean.npy", "--threads", 2, "-o", "out.npy", preexec_fn=cap)
    assert done.returncode == 0, done.stderr
    got = np.load("out.npy")
    assert got.shape == (50_000, 1) and not got[:-1].any() and got[-1, 0] == pytest.approx(1999)


def test_bad_values_are_named_by_file_and_place(incerta):
    np.save("mean.npy", normal(3, 4))
    np.save("noise.npy", -np.eye(3, 4, 1))
    np.save("turned.npy", normal(4, 3))
    np.save("draws.npy", normal(3, 4, 5))
    np.save("labels.npy", np.array([0, 1, 5, 2], "u1"))
    assert "noise.npy: a variance is negative" in incerta.refusal("variance", "mean.npy", "--variance", "noise.npy")
    assert "shapes differ" in incerta.refusal("variance", "mean.npy", "--variance", "turned.npy")
    assert "must have 3 axes" in incerta.refusal("entropy", "mean.npy", "--logits")
    assert "outside [0, 1] at draw 0, point 0" in incerta.refusal("entropy", "draws.npy", "--probabilities")
    assert "label of point 2 is 5" in incerta.refusal("entropy", "draws.npy", "--logits", "--labels", "labels.npy")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-1], "promises 48 bytes of data, but it holds 47"),
        (lambda data: data[:40], "truncated"),
        (lambda data: data + data, "after its array"),
        (lambda data: data.replace(b"(3, 4), }" + b" " * 22, b"(999999999999, 999999999999), }"), "2^63"),
        (lambda data: data.replace(b"<f4", b"<c8"), "plain numbers"),
        (lambda data: data.replace(b"<f4", b"<i4"), "holds integers"),
        (lambda data: b"1,2,3\n", "not a .npy file"),
        (lambda data: b"", "not a .npy file"),
    ],
)
def test_damaged_files_are_refused(incerta, damage, cause):
    np.save("mean.npy", normal(3, 4))
    Path("mean.npy").write_bytes(damage(Path("mean.npy").read_bytes()))
    assert cause in incerta.refusal("variance", "mean.npy")
