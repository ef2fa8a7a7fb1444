import csv
import json
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

BRIEF = "--warmup", 150, "--draws", 150, "--max-depth", 6


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data + "\n"


def table(name, columns):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return name


def report(incerta, *words):
    done = incerta.run("report", *words, "--backend", incerta.backend, "--json", "-o", "report.html")
    summary = json.loads(done.stdout or "{}")
    assert done.returncode == (0 if summary.get("converged") else 3), done.stderr
    return summary


def causes(summary):
    return [point["cause"] for point in summary["points"]]


@pytest.mark.slow
def test_advice_turns_from_noise_to_ignorance_where_the_data_is_thinned(incerta):
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 150)
    y = np.sin(x) + random.normal(0, 0.15, 150)
    at = table("at.csv", {"x": [1.5, 5, 14]})
    full = report(incerta, table("t.csv", {"x": x, "y": y}), "--target", "y", "--at", at, *BRIEF)
    kept = np.abs(x - 5) > 2.5
    thin = report(incerta, table("t.csv", {"x": x[kept], "y": y[kept]}), "--target", "y", "--at", at, *BRIEF)
    assert (causes(full)[:2], causes(thin)[:2]) == (["noise", "noise"], ["noise", "ignorance"])
    assert [point["outside"] for point in full["points"]] == [False, False, True]
    assert "itself a guess" in full["points"][2]["advice"]
    assert full["weights"][0] < 0.05
    assert full["calibration"]["coverage_90"] == pytest.approx(0.9, abs=0.06)
    for point in full["points"]:
        assert point["total"] == pytest.approx(point["aleatoric"] + point["epistemic"] + point["disagreement"])


@pytest.mark.slow
def test_rival_structures_disagree_until_noise_drowns_them(incerta):
    random = np.random.default_rng(1)
    shared, a, b, noise = random.normal(size=(4, 200))
    a, b = shared + a / 20, shared + b / 20
    at = table("at.csv", {"a": [1, 1], "b": [1, -1]})
    for sd, want in ((0.1, ["noise", "disagreement"]), (3, ["noise", "noise"])):
        data = table("t.csv", {"a": a, "b": b, "y": (a + b) / 2 + sd * noise})
        for name in "ab":
            incerta.run("fit", data, "--target", "y", "--features", name, "--hidden", 0, "-o", name)
        assert causes(report(incerta, data, "--model", "a", "--model", "b", "--at", at)) == want
    summary = report(incerta, data, "--model", "a", "--model", "b", "--at", at, "--weights", "1,0")
    assert summary["points"][1]["unweighted_disagreement"] > 0.3
    assert summary["distances_from_leader"][1] > 0.2
    assert "How far the others disagree" in Page("report.html").text


@pytest.mark.slow
def test_calibration_is_not_judged_on_the_fit(incerta):
    # Twenty inputs fit thirty rows of pure noise well, but predict no others.
    values = np.random.default_rng(2).normal(size=(21, 30))
    data = table("t.csv", {f"x{i}": column for i, column in enumerate(values)})
    summary = report(incerta, data, "--target", "x0", *BRIEF)
    assert summary["judged_by"] == "held-out"
    assert summary["calibration"]["rmse"] > 0.9 * values[0].std()


@pytest.mark.slow
def test_classes_are_noisy_only_where_labels_are(incerta):
    random = np.random.default_rng(3)
    x = np.r_[random.uniform(-3, -1, 300), random.uniform(1, 3, 300)]
    kind = np.where((x < 0) | (random.uniform(size=600) < 0.5), "a", "b")
    summary = report(
        incerta, table("t.csv", {"x": x, "y": kind}), "--target", "y", "--at", table("at.csv", {"x": [-2.5, 2]}), *BRIEF
    )
    assert [point["advice"][:20] for point in summary["points"]] == ["The class is nearly ", "Noise dominates: imp"]


@pytest.mark.slow
def test_calibration_samples_rows_of_every_kind(incerta):
    x, noise = np.random.default_rng(4).normal(size=(2, 4000))
    data = table("t.csv", {"x": x, "y": x + noise * np.tile([0.1, 2], 2000)})
    incerta.run("fit", data, "--target", "y", "--hidden", 0, "--draws", 100, "-o", "line")
    assert report(incerta, data, "--model", "line")["calibration"]["variance_scale"] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("classes", [False, True])
def test_names_stay_text_and_unmixed_chains_are_named(incerta, classes):
    x = np.linspace(0, 1, 12)
    name, target = '</text><script>x("&amp;")</script>', "<img src=y>"
    data = table("t.csv", {name: x, target: np.where(x > 0.5, "<b>it's", "</svg>") if classes else x**2})
    incerta.run(
        "fit",
        data,
        "--target",
        target,
        "--hidden",
        2,
        "--warmup",
        2,
        "--draws",
        4,
        "--chains",
        2,
        "--max-depth",
        1,
        "-o",
        "<i>",
    )
    summary = report(incerta, data, "--model", "<i>", "--plot", "plot.svg")
    page = Page("report.html")
    assert not page.tags & {"script", "img", "b", "i", "link"}
    assert not page.attributes & {"src", "href"}
    assert all(text in page.text for text in (name, target, "had not converged", "Pareto k"))
    assert name in ElementTree.parse("plot.svg").getroot().itertext()
    assert not summary["converged"]
    assert incerta.run("predict", "<i>", data, "-o", "out.npy").returncode == 0
    assert ("p_<b>it's" in (np.load("out.npy").dtype.names or ())) == classes
