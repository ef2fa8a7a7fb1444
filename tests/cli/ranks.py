"""What the tests of graphs share."""

import numpy as np
import pytest

CLEAN = "5 7\n7 9\n9 5\n9 30\n5 9\n"


def solve(edges, damping=0.85, teleport=None):
    """Scores by id, from the linear system."""
    ids = sorted({node for edge in edges for node in edge[:2]})
    links = np.zeros((len(ids), len(ids)))
    for source, target, weight in edges:
        links[ids.index(source), ids.index(target)] += weight
    jump = np.array([teleport.get(node, 0) if teleport else 1 for node in ids], float)
    links[links.sum(1) == 0] = jump
    steps = links / links.sum(1, keepdims=True)
    return dict(zip(ids, np.linalg.solve(np.eye(len(ids)) - damping * steps.T, (1 - damping) * jump / jump.sum())))


def assert_scores(table, exact, tolerance=1e-6):
    assert sorted(table["node"]) == sorted(exact)
    assert (np.diff(table["score"]) <= 0).all()
    assert sum(abs(score - exact[node]) for node, score in table) <= tolerance


def assert_ranks(incerta, edges, *words, **options):
    """Runs pagerank, and expects the ranks of `edges`, whose ids are compared as text."""
    exact = solve([(str(edge[0]), str(edge[1]), edge[2] if len(edge) > 2 else 1) for edge in edges])
    scores = {row[0]: float(row[1]) for row in incerta.rows("pagerank", *words, **options)[1]}
    assert scores == pytest.approx(exact, abs=1e-6)
