"""decide, calibrate and select."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest


def saved(name, values):
    np.save(name, values)
    return name


def softmax(logits):
    exponentials = np.exp(logits)
    return exponentials / exponentials.sum(-1, keepdims=True)


@pytest.mark.computes
@pytest.mark.parametrize(
    "text",
    [
        "action,a,b,c\nwait,0,4,-1.5\n=act,2,1,1\n",
        "\ufeffCosts of 2026\r\n\r\nAction;0;1;2\r\nwait;0;4;-1,5\r\n;;;\r\n=act;2;1;1\r\n",
        ",a,b,c\nwait,0,4,-1.5\n=act,2,1,1\n",
    ],
)
def test_decide_takes_a_loss_table_as_people_save_it(incerta, text):
    logits = np.random.default_rng(0).normal(0, 2, (5, 40, 3))
    Path("loss.csv").write_text(text, encoding="utf-8", newline="")
    _, rows = incerta.rows("decide", saved("z.npy", logits), "--logits", "--loss", "loss.csv")
    each = softmax(logits) @ np.array([[0, 4, -1.5], [2, 1, 1]]).T
    least = each.mean(0).min(1)
    assert [row[0] for row in rows] == [("wait", "'=act")[action] for action in each.mean(0).argmin(1)]
    want = np.c_[least, least - softmax(logits).mean(0) @ [0, 1, -1.5], least - each.min(2).mean(0)]
    np.testing.assert_allclose(np.array([row[1:] for row in rows], float), want, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wait,0,1\nact,1,0\n", "must be a header"),
        ("action,a,b\nwait,0,\n", "line 2"),
        ("action,a\nwait,0\n", "1 classes"),
        ("action,a,b\nx,0,1\nx,1,0\n", "twice"),
    ],
)
def test_a_doubtful_loss_table_is_refused(incerta, text, cause):
    Path("loss.csv").write_text(text)
    assert cause in incerta.refusal("decide", saved("p.npy", [[[0.5, 0.5]]]), "--probabilities", "--loss", "loss.csv")


@pytest.mark.slow
def test_class_names_travel_from_a_fit_to_its_decisions(incerta):
    size = np.linspace(-3, 3, 60)
    labels = np.where(size > 0, "good", "faulty")
    Path("parts.csv").write_text("size,state\n" + "".join(f"{x},{y}\n" for x, y in zip(size, labels, strict=True)))
    incerta.run("fit", "parts.csv", "--target", "state", "--hidden", 0, "--draws", 100, "-o", "model")
    incerta.rows("predict", "model", "parts.csv", "--draws-out", "draws.npy")
    saved("bare.npy", np.load("draws.npy"))
    Path("loss.csv").write_text("action,Good,Faulty\nship,0,1\nscrap,1,0\n")
    Path("labels.txt").write_text("\n".join(labels))
    named = ["bare.npy", "--probabilities", "--classes", "faulty,good"]
    for source in (["draws.npy", "--probabilities"], ["model", "parts.csv"], named):
        _, rows = incerta.rows("decide", *source, "--loss", "loss.csv")
        assert [row[0] for row in rows] == ["scrap"] * 30 + ["ship"] * 30
    assert incerta.rows("calibrate", "draws.npy", "--probabilities", "--labels", "labels.txt")[0]["accuracy"] == 1
    Path("loss.csv").write_text("action,good,broken\nship,0,1\nscrap,1,0\n")
    assert '"broken" is no class' in incerta.refusal("decide", "model", "parts.csv", "--loss", "loss.csv")


@pytest.mark.computes
def test_the_pinball_action_is_the_quantile(incerta):
    files = (
        saved("m.npy", [[10.0], [99.0]]),
        "--variance",
        saved("v.npy", [[4.0], [1.0]]),
        "--draw-weights",
        saved("w.npy", [1, 0]),
    )
    _, table = incerta.table("decide", *files, "--loss", "pinball", "--quantile", 0.975)
    np.testing.assert_allclose(
        [table["action"][0], table["expected_loss"][0]], [10 + 2 * 1.959964, 2 * 0.05844507], rtol=1e-6
    )


@pytest.mark.computes
def test_calibrate_finds_the_temperature_and_its_sets_cover_new_points(incerta):
    random = np.random.default_rng(1)
    logits = random.normal(0, 1.5, (1, 4000, 4))
    labels = (logits[0] + random.gumbel(size=(4000, 4))).argmax(1)
    held, fresh = saved("held.npy", 3 * logits[:, :2000]), saved("new.npy", 3 * logits[:, 2000:])
    summary, rows = incerta.rows(
        "calibrate", held, "--logits", "--labels", saved("y.npy", labels[:2000]), "--apply", fresh, "--plot", "d.svg"
    )
    table = np.array(rows, float)
    assert summary["temperature"] == pytest.approx(3, rel=0.1)
    assert summary["scaled"]["ece"] < summary["ece"] / 3
    np.testing.assert_allclose(table[:, :4], softmax(3 * logits[0, 2000:] / summary["temperature"]))
    assert table[np.arange(2000), 4 + labels[2000:]].mean() == pytest.approx(0.9, abs=0.025)
    assert (
        summary["risk_coverage"][0]["risk"]
        < summary["risk_coverage"][-1]["risk"]
        == pytest.approx(1 - summary["accuracy"])
    )
    assert ElementTree.parse("d.svg").getroot().tag.endswith("svg")


@pytest.mark.computes
def test_calibrate_finds_the_factor_on_the_variances(incerta):
    random = np.random.default_rng(2)
    variance = random.uniform(0.5, 2, (1, 300))
    z = random.normal(0, 2, 300)
    np.savetxt("y.txt", z * variance[0] ** 0.5 - 5)
    files = saved("m.npy", np.full((1, 300), -5.0)), "--log-variance", saved("v.npy", np.log(variance))
    summary, table = incerta.table("calibrate", *files, "--targets", "y.txt", "--coverage", 0.8)
    assert summary["variance_scale"] == pytest.approx(np.mean(z**2))
    assert summary["coverage_90"] == pytest.approx(np.mean(np.abs(z) <= 1.6448536))
    np.testing.assert_allclose(table["variance"], variance[0] * np.mean(z**2), rtol=1e-6)
    np.testing.assert_allclose(table["high"] + 5, np.sort(np.abs(z))[240] * variance[0] ** 0.5, rtol=1e-6)


@pytest.mark.computes
def test_select_passes_over_a_copy_unless_told(incerta):
    means = np.random.default_rng(3).normal(size=(30, 3)) * [5, 1, 2]
    saved("m.npy", means[:, [0, 1, 0, 2]])
    assert incerta.table("select", "m.npy", "--count", 2)[1]["point"].tolist() == [0, 3]
    _, table = incerta.table("select", "m.npy", "--count", 2, "--independent")
    assert table["point"].tolist() == [0, 2]
    np.testing.assert_allclose(table["score"], means[:, 0].var(), rtol=1e-5)
