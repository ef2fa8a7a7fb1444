from pathlib import Path

import numpy as np
import pytest


def two_clusters():
    random = np.random.default_rng(0)
    return np.r_[random.normal([1e6, 0], [1, 2], (140, 2)), random.normal([1e6 + 20, 30], [2, 1], (60, 2))]


@pytest.mark.computes
@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_well_separated_clusters_get_their_own_moments(incerta, covariance):
    points = two_clusters()
    rows = "".join(f"{i},{a},{b},{'ab'[i % 2]}\n" for i, (a, b) in enumerate(points))
    Path("data.csv").write_text("A title\nid,a,b,group\n" + rows)
    summary, table = incerta.table(
        "mixture", "data.csv", "--covariance", covariance, "--restarts", 2, "--most-components", 3
    )
    assert (summary["components"], summary["set_aside"]) == (2, ["id", "group"])
    np.testing.assert_allclose(summary["weights"], [0.7, 0.3])
    np.testing.assert_allclose(summary["means"][1], points[140:].mean(0), rtol=1e-12)
    spread = np.cov(points[:140].T, bias=True)
    np.testing.assert_allclose(
        summary["covariances"][0], spread if covariance == "full" else np.diag(spread), rtol=1e-3
    )
    assert list(table["component"]) == [0] * 140 + [1] * 60
    assert table["log_density"].mean() == pytest.approx(summary["mean_log_likelihood"])


def test_samples_from_a_table_without_a_header(incerta):
    np.savetxt("data.txt", two_clusters())
    summary, rows = incerta.rows("mixture", "data.txt", "--components", 2, "--restarts", 2, "--sample", 2000)
    assert (summary["rows"], summary["columns"]) == (200, ["1", "2"])
    assert np.mean(np.array(rows, float)[:, 1] > 15) == pytest.approx(0.3, abs=0.04)


def test_a_plane_of_tied_values_is_not_taken_for_a_cluster(incerta):
    points = two_clusters()
    points[:45, 1] = 2.5
    np.savetxt("data.txt", points)
    summary, _ = incerta.table("mixture", "data.txt", "--restarts", 3, "--most-components", 3)
    assert min(np.linalg.eigvalsh(summary["covariances"]).ravel()) > 1e-3


def test_a_first_row_that_may_number_the_columns_is_asked_about(incerta):
    np.savetxt("data.csv", two_clusters(), delimiter=",", header="0,1", comments="")
    assert "pass --header or --no-header" in incerta.refusal("mixture", "data.csv")
    assert incerta.table("mixture", "data.csv", "--header", "--components", 1)[0]["rows"] == 200


@pytest.mark.computes
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_fit_does_not_depend_on_units(incerta, unit):
    random = np.random.default_rng(0)
    sites = np.repeat([[47.4, 8.5], [40.7, -74], [-33.9, 151.2]], 50, axis=0) + random.normal(0, 5e-5, (150, 2))
    parts = (two_clusters() - [1e6, 0]) * 100
    for points, components, variance in ((sites, 3, 2.5e-9), (np.c_[parts, parts.sum(1)], 2, 1e4)):
        np.savetxt("data.txt", points * unit)
        summary, _ = incerta.table("mixture", "data.txt", "--restarts", 3, "--most-components", 4)
        assert summary["components"] == components
        assert summary["covariances"][0][0][0] / unit**2 == pytest.approx(variance, rel=0.5)


@pytest.mark.slow
def test_two_roundings_of_a_value_are_no_narrow_cluster(incerta):
    a = (np.random.default_rng(0).normal(size=400) + np.arange(400) // 200 * 10 + 10).round(1)
    a[::2] = a[::2].astype(np.float32)
    np.savetxt("data.csv", np.c_[a, 1.8 * a + 32], delimiter=",", header="a,b", comments="")
    assert len(incerta.rows("mixture", "data.csv")[0]["weights"]) == 2
