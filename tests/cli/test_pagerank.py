import os
import resource
from pathlib import Path

import numpy as np
import pytest
from ranks import CLEAN, assert_ranks, assert_scores, solve

EDGES = [(*map(int, line.split()), 1) for line in CLEAN.splitlines()]


@pytest.mark.computes
def test_weights_personalization_and_direction(incerta):
    edges = [(10, 20, 1.5), (20, 30, 2), (30, 10, 0.25), (30, 40, 4), (10, 20, 1), (40, 40, 3)]
    Path("graph.txt").write_text("".join(f"{s}\t{t}\t{w}\n" for s, t, w in edges))
    Path("seeds.txt").write_text("10 1\n30 2\n10 1\n")
    assert_scores(incerta.table("pagerank", "graph.txt", "--unweighted")[1], solve([(s, t, 1) for s, t, _ in edges]))
    options = ["--weighted", "--undirected", "--personalize", "seeds.txt", "--damping", 0.6, "--tolerance", 1e-12]
    summary, table = incerta.table("pagerank", "graph.txt", *options)
    assert_scores(table, solve(edges + [(t, s, w) for s, t, w in edges if s != t], 0.6, {10: 2, 30: 2}), 1e-12)
    assert (summary["edges"], summary["converged"]) == (11, True)


@pytest.mark.computes
def test_local_push_finds_the_best_nodes_of_each_set(incerta):
    Path("sets.txt").write_text("a 5 1\nb 30 1\nc 7 3\nc 9 1\n")
    Path("names.txt").write_text("5 five\n30 thirty\n")
    words = ["-", "--personalize-sets", "sets.txt", "--names", "names.txt", "--local", "--top", 2]
    summary, rows = incerta.rows("pagerank", *words, input=CLEAN)
    assert summary["iterations"] == 0 and 1e-6 < summary["error_bound"] <= 1e-4
    for name, seeds in {"a": {5: 1}, "b": {30: 1}, "c": {7: 3, 9: 1}}.items():
        exact = solve(EDGES, teleport=seeds)
        best = [node for node in sorted(exact, key=exact.get, reverse=True)[:2] if exact[node] > 1e-9]
        got = {int(row[1]): float(row[2]) for row in rows if row[0] == name}
        assert got == pytest.approx({node: exact[node] for node in best}, abs=1e-4)
    assert {row[1]: row[3] for row in rows} == {"5": "five", "7": "", "9": "", "30": "thirty"}
    assert "--local needs --personalize" in incerta.run("pagerank", "-", "--local", input=CLEAN).stderr


def test_an_unconverged_result_is_written_with_status_3(incerta):
    done = incerta.run("pagerank", "-", "--max-iterations", 2, "-o", "out.csv", input=CLEAN)
    assert done.returncode == 3 and "not converged" in done.stderr
    assert len(Path("out.csv").read_text().splitlines()) == 5
    assert incerta.run("pagerank", "-", "--iterations", 2, input=CLEAN).returncode == 0


@pytest.mark.computes
def test_each_set_of_seeds_gets_its_own_ranking(incerta):
    Path("graph.txt").write_text(CLEAN)
    sets = {f"user {i}": {[5, 7, 9][i % 3]: 1 + i, 30: 1} for i in range(13)}
    lines = [f"{name},{node},{weight}\n" for name, seeds in sets.items() for node, weight in seeds.items()]
    Path("sets.csv").write_text("set,node,weight\n" + "".join(lines))
    rows = incerta.rows("pagerank", "graph.txt", "--personalize-sets", "sets.csv", "--top", 3)[1]
    assert [row[0] for row in rows] == [name for name in sets for _ in range(3)]
    for place, (name, node, score) in enumerate(rows):
        exact = solve(EDGES, teleport=sets[name])
        assert float(score) == pytest.approx(exact[int(node)], abs=1e-6)
        assert float(score) == pytest.approx(sorted(exact.values())[-1 - place % 3], abs=1e-6)


def test_seeds_without_weights_count_alike(incerta):
    Path("seeds.txt").write_text("node\n5\n30\n")
    rows = incerta.rows("pagerank", "-", "--personalize", "seeds.txt", input=CLEAN)[1]
    assert {int(node): float(score) for node, score in rows} == pytest.approx(
        solve(EDGES, 0.85, {5: 1, 30: 1}), abs=1e-6
    )


def test_earlier_ranks_start_a_graph_that_has_changed(incerta):
    Path("graph.txt").write_text(CLEAN)
    cold = incerta.table("pagerank", "graph.txt", "--tolerance", 1e-9)[0]
    os.rename("out.csv", "before.csv")
    assert incerta.table("pagerank", "graph.txt", "--start", "before.csv")[0]["iterations"] <= 4 < cold["iterations"]
    assert_ranks(incerta, [(5, 7), (7, 8)], "-", "--start", "before.csv", input="5 7\n7 8\n")


@pytest.mark.parametrize(
    "names",
    [
        "# titles\n5 Paris, Texas\n7 The Hague\n9 Rome\n99 Gone\n",
        'city,id,name\nx,5,"Paris, Texas"\nx,7,The Hague\nx,9,Rome\n',
        ',user_id,name\n5,9,Rome\n7,5,"Paris, Texas"\n9,7,The Hague\n',
        "5,Paris, Texas\n7,The Hague\n9,Rome\n",
    ],
)
def test_names_are_joined_to_ids(incerta, names):
    Path("names.txt").write_text(names)
    rows = incerta.rows("pagerank", "-", "--names", "names.txt", input=CLEAN)[1]
    assert {row[0]: row[2] for row in rows} == {"5": "Paris, Texas", "7": "The Hague", "9": "Rome", "30": ""}


def test_a_spreadsheet_will_not_run_an_id(incerta):
    text = "from to\n=1+1 @alice\n-7 +cmd|x\n"
    assert {row[0] for row in incerta.rows("pagerank", "-", input=text)[1]} == {"'=1+1", "@alice", "-7", "'+cmd|x"}
    assert "=1+1" in {row[0] for row in incerta.rows("pagerank", "-", "--verbatim", input=text)[1]}
    assert incerta.run("pagerank", "-", "-o", "out.npy", input=text).returncode == 0
    assert set(np.load("out.npy")["node"]) == {b"=1+1", b"@alice", b"-7", b"+cmd|x"}


@pytest.mark.computes
@pytest.mark.parametrize("builder", ["cpu", None])
def test_a_converted_graph_ranks_as_its_text_does(incerta, builder):
    edges = [("a", "b", 2), ("b", "c", 1), ("c", "c", 3)]
    Path("graph.csv").write_text("from,to,weight\n" + "".join(f"{s},{t},{w}\n" for s, t, w in edges))
    flags = ["--undirected", "--backend", builder or incerta.backend]
    assert incerta.run("convert", "graph.csv", "-o", "graph.bin", *flags).returncode == 0
    assert_ranks(incerta, [*edges, ("b", "a", 2), ("c", "b", 1)], "graph.bin")
    assert "undirected and weighted" in incerta.refusal("pagerank", "graph.bin", "--unweighted")


@pytest.mark.parametrize("version", [1, 2])
def test_a_graph_of_each_version_opens(incerta, version):
    stored = Path(__file__).with_name(f"version-{version}.graph")
    assert_ranks(incerta, [("a", "b", 2), ("b", "c", 1), ("c", "a", 1), ("c", "b", 3)], stored)


def test_a_damaged_graph_is_refused(incerta):
    assert incerta.run("convert", "-", "-o", "graph.bin", input=CLEAN).returncode == 0
    whole = Path("graph.bin").read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :] for at in range(9, len(whole), 23)]
    for damaged in [whole[:20], whole[:-1], whole + b"0", *flipped]:
        Path("graph.bin").write_bytes(damaged)
        message = incerta.refusal("pagerank", "graph.bin")
        assert "damaged" in message or "truncated" in message


@pytest.mark.skipif("INCERTA_SANITIZED" in os.environ, reason="a sanitizer needs all its addresses")
@pytest.mark.parametrize(
    "text",
    [
        "%%MatrixMarket matrix coordinate pattern general\n100000000 100000000 1\n1 2\n",
        "# Nodes: 9 Edges: 600000000\n1 2\n",
    ],
)
def test_a_graph_that_cannot_fit_is_refused_before_it_is_read(incerta, text):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    message = incerta.run("pagerank", "-", "--backend", "cpu", "--threads", 2, input=text, preexec_fn=limit).stderr
    assert "needs 7." in message and "GB of memory" in message
