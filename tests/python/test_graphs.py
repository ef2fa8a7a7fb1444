import incerta
import numpy as np
import oracles
import pandas as pd
import pytest
import scipy.sparse
import torch


@pytest.fixture
def adjacency(rng):
    weights = rng.random((40, 40)) * (rng.random((40, 40)) < 0.1)
    weights[[3, 39]] = 0
    weights[:, 39] = 0
    return weights


def assert_ranks(ranking, expected):
    assert np.abs(np.asarray(ranking.scores) - expected).sum() <= ranking.error_bound + 1e-12 <= 2e-6


@pytest.mark.parametrize("form", ["csr_array", "csc_matrix", "coo_array", "lil_matrix", "dok_array", "bsr_array"])
def test_any_sparse_matrix_is_ranked_by_its_weights(form, adjacency):
    make = getattr(scipy.sparse, form)
    assert_ranks(incerta.pagerank(make(adjacency)), oracles.pagerank(adjacency))
    assert_ranks(incerta.pagerank(make(adjacency > 0)), oracles.pagerank(adjacency > 0))
    assert_ranks(incerta.pagerank(make(adjacency), weighted=False), oracles.pagerank(adjacency > 0))


def test_a_stored_zero_is_no_edge():
    matrix = scipy.sparse.csr_array(([1, 0, 1], [1, 2, 0], [0, 2, 3, 3]), (3, 3))
    for weighted in (None, False):
        assert_ranks(incerta.pagerank(matrix, weighted=weighted), oracles.pagerank(matrix.toarray()))


def test_edges_come_as_arrays_pairs_or_tensors(adjacency):
    sources, targets = np.nonzero(adjacency)
    pairs = np.c_[sources, targets]
    expected = oracles.pagerank(adjacency)
    for edges in (pairs, pairs.tolist(), pairs * 1.0, (sources, list(targets)), torch.tensor(pairs)):
        ranking = incerta.pagerank(edges, weights=adjacency[sources, targets], nodes=40)
        assert_ranks(ranking, expected)
    assert isinstance(ranking.scores, torch.Tensor)
    assert list(ranking.top(3)) == np.argsort(-expected)[:3].tolist()


@pytest.mark.parametrize("name", [lambda n: 7 * n + 1, lambda n: n - 20, lambda n: f"page {n}"])
def test_frames_and_files_keep_their_ids(name, adjacency):
    sources, targets = np.nonzero(adjacency)
    used = np.union1d(sources, targets)
    expected = dict(zip(map(name, used.tolist()), oracles.pagerank(adjacency[np.ix_(used, used)])))
    frame = pd.DataFrame(
        {"target": map(name, targets), "source": map(name, sources), "weight": adjacency[sources, targets]}
    )
    frame.to_parquet("links.parquet")
    frame.to_csv("links.csv.gz", index=False)
    for edges in (frame, "links.parquet", "links.csv.gz"):
        ranking = incerta.pagerank(edges)
        found = dict(zip(map(str, ranking.ids), ranking.scores))
        assert found == pytest.approx({str(one): score for one, score in expected.items()}, abs=1e-6)


def test_a_built_graph_serves_personalised_rankings(adjacency, rng):
    graph = incerta.Graph(scipy.sparse.csr_array(adjacency))
    teleports = rng.random((3, 40))
    each = incerta.pagerank(graph, personalization=teleports, damping=0.5)
    np.testing.assert_allclose(each.scores, [oracles.pagerank(adjacency, 0.5, row) for row in teleports], atol=1e-6)
    expected = oracles.pagerank(adjacency, teleport=np.bincount([5, 7, 7], minlength=40))
    assert_ranks(incerta.pagerank(graph, personalization={5: 1, 7: 2}), expected)
    best = incerta.pagerank_top(graph, {5: 1, 7: 2}, 4)
    assert best.ids.tolist() == np.argsort(-expected)[:4].tolist()


def test_bad_graphs_are_refused_and_a_cut_ranking_warns(adjacency):
    matrix = scipy.sparse.csr_array(adjacency)
    with pytest.warns(incerta.ConvergenceWarning):
        assert not incerta.pagerank(matrix, max_iterations=2).converged
    for graph, words in [
        (matrix[:5], "must be square"),
        (adjacency, "scipy.sparse"),
        (-matrix, "edge 0"),
        ({(0, 1): "a node that is a pair"}, "to_pandas_edgelist"),
        ([("a", "b")], "data frame"),
        ([(0, 1), (1, -1)], "edge 1"),
        (pd.DataFrame({"a": [1], "b": [2], "c": [3]}), "which of the columns"),
        (pd.DataFrame({"a": ["x", None], "b": ["y", "x"]}), "column 'a' has no value at row 1"),
    ]:
        with pytest.raises(ValueError, match=words):
            incerta.pagerank(graph)
    with pytest.raises(ValueError, match="personalization has 40"):
        incerta.pagerank(matrix, personalization={40: 1})
    with pytest.raises(TypeError, match="alpha"):
        incerta.pagerank(matrix, alpha=0.5)


def test_a_files_doubt_names_the_keyword_that_settles_it(tmp_path):
    (tmp_path / "links.txt").write_bytes("café bar\nbar café\n".encode("latin-1"))
    with pytest.raises(ValueError, match="line 1.*encoding") as caught:
        incerta.pagerank("links.txt")
    assert caught.value.place == {"file": "links.txt", "line": 1}
    assert incerta.pagerank("links.txt", encoding="latin1", has_header=False).ids.tolist() == ["bar", "café"]


def test_the_gamblers_ruin_has_its_closed_forms():
    steps = np.diag([1.0, 0, 0, 0, 1])
    for state in (1, 2, 3):
        steps[state, [state - 1, state + 1]] = 0.5
    for chain in (steps, scipy.sparse.coo_array(steps), incerta.Chain(7 * steps, normalize=True)):
        np.testing.assert_allclose(incerta.absorption_times(chain), [0, 3, 4, 3, 0])
        np.testing.assert_allclose(incerta.absorption(chain).toarray()[:, 1], np.arange(5) / 4)
    np.testing.assert_allclose(incerta.hitting_times(steps, [0, 4]), [0, 3, 4, 3, 0])
    np.testing.assert_allclose(incerta.hitting_times(steps, np.arange(5) % 4 == 0), [0, 3, 4, 3, 0])
    assert incerta.closed_classes(steps)[0].tolist() == [0, -1, -1, -1, 1]
    np.testing.assert_allclose(incerta.advance(steps, {2: 1}, 3), np.linalg.matrix_power(steps, 3)[2])
    np.testing.assert_allclose(incerta.advance(steps, np.eye(5), 2), steps @ steps)


def test_a_chain_with_named_states_is_simulated_and_estimated():
    frame = pd.DataFrame({"wet": [0.1, 0.5], "dry": [0.9, 0.5]}, index=["dry", "wet"])
    frame[["dry", "wet"]].to_csv("weather.csv")
    for chain in (frame, "weather.csv"):
        np.testing.assert_allclose(incerta.stationary(chain), [5 / 6, 1 / 6])
    walk = incerta.simulate(frame, "wet", 20_000, seed=1)
    estimate = incerta.estimate_chain(walk)
    assert (walk[0], estimate.ids.tolist()) == ("wet", ["dry", "wet"])
    np.testing.assert_allclose(estimate.transitions().toarray(), [[0.9, 0.1], [0.5, 0.5]], atol=0.03)


def test_search_orders_by_relevance_and_links(tmp_path):
    (tmp_path / "pages").mkdir()
    for name, text in {"a.txt": "red fox", "b.txt": "red hen", "c.txt": "blue jay"}.items():
        (tmp_path / "pages" / name).write_text(text)
    (tmp_path / "links.csv").write_text("source,target\na.txt,b.txt\nc.txt,b.txt\n")
    assert [hit.id for hit in incerta.SearchIndex("pages", "links.csv").search("red")] == ["b.txt", "a.txt"]
