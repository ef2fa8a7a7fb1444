"""Plain float64 statements of what the package computes."""

import numpy as np


def softmax(logits):
    logits = np.asarray(logits, np.float64)
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def entropy(probabilities):
    return -(probabilities * np.log(probabilities)).sum(-1)


def entropy_split(logits):
    probabilities = softmax(logits)
    total = entropy(probabilities.mean(0))
    aleatoric = entropy(probabilities).mean(0)
    return total, aleatoric, total - aleatoric


def pagerank(adjacency, damping=0.85, teleport=None):
    adjacency = np.asarray(adjacency, np.float64)
    nodes = len(adjacency)
    teleport = np.full(nodes, 1 / nodes) if teleport is None else teleport / teleport.sum()
    out = adjacency.sum(1, keepdims=True)
    steps = np.where(out > 0, adjacency / np.where(out > 0, out, 1), teleport)
    return np.linalg.solve(np.eye(nodes) - damping * steps.T, (1 - damping) * teleport)


def assert_split(split, logits, to_numpy=np.asarray):
    for found, expected in zip((split.total, split.aleatoric, split.epistemic), entropy_split(logits)):
        assert tuple(found.shape) == expected.shape
        np.testing.assert_allclose(to_numpy(found), expected, atol=2e-5)
