import gzip
from pathlib import Path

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


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(CLEAN.encode()),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.rstrip().replace(" ", " \t ").encode(),
        ("My links\n\nsource;target\n" + CLEAN.replace(" ", ";").replace("\n", ";\n;;\n")).encode(),
        ('"from","to"\n' + "".join(f'"{line[:1]}", "{line[2:]}"\n' for line in CLEAN.splitlines())).encode(),
        ("# Nodes: 4 Edges: 5\n% note\n" + CLEAN.replace("30", "30 # a leaf")).encode(),
        (("#" + "x" * 1000 + "\r\n") * 2000 + CLEAN).encode(),
    ],
    ids=["gzip", "windows", "old-mac", "blanks", "spreadsheet", "quoted", "comments", "long"],
)
def test_files_as_people_save_them(incerta, data):
    Path("graph.txt").write_bytes(data)
    exact = solve([(*map(int, line.split()), 1) for line in CLEAN.splitlines()])
    assert_scores(incerta.table("pagerank", "graph.txt")[1], exact)


@pytest.mark.parametrize(
    ("data", "flags", "cause"),
    [
        (b"1 2\r\n\r\n3\r\n", [], "line 3: an edge needs a source and a target"),
        (b"1 2\n2 x\n", [], 'line 2: the id "x" is not a whole number'),
        (b"a b\nb c\n", [], "ids must be whole numbers"),
        (b"a b\n1 2\nb c\n", [], 'line 3: the id "b"'),
        (b"1 18446744073709551616\n", [], "not a whole number"),
        (b"\tu\tv\n0\t10\t20\n", ["--unweighted"], "no row index"),
        (b"1\t\t5\n", ["--unweighted"], "the id in column 2 is empty"),
        (b"1\t2\t\t1700\n", ["--weighted"], "the weight is missing"),
        (b"from,to,weight\n1,2,1,500\n", ["--weighted"], "line 2: there are 4 fields here, but 3 above"),
        (b"1 2 900\n1 3 1 500\n", ["--weighted"], "line 2: there are 4 fields"),
        (b'1,2,"1,250.5"\n', ["--weighted"], "no commas"),
        (b"1,2\n#N/A,20\n", [], 'line 2: the id "#N/A"'),
        (b"id,weight,source,target\n0,5,6,7\n", ["--unweighted"], "the source and then the target"),
        (b'1,2,"a\n7,8,b"\n', ["--unweighted"], "line 1: a quoted field does not end"),
        (b"1.0 2.0\n", [], "save ids as integers"),
        (b"1 2 3\n", [], "--weighted or --unweighted"),
        (b"1 2 3\n2 1\n", ["--weighted"], "line 2: the weight is missing"),
        (b"1;2;0,5\n", ["--weighted"], "decimal point"),
        (b"1 2 -1\n", ["--weighted"], "negative"),
        (b"1 2 nan\n", ["--weighted"], "not finite"),
        (b"target,source\n1,2\n", [], "the source and then the target"),
        (b"%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", ["--unweighted"], "Matrix Market"),
        (b"# Nodes: 9 Edges: 3\n1 2\n", [], "promises 3 edges, but it holds 1"),
        (b"# nothing\n", [], "no edges"),
        (gzip.compress(CLEAN.encode())[:-4], [], "ends early"),
        (CLEAN.encode("utf-16"), [], "UTF-16"),
        (b"1" * (2 << 20), [], "line 1 is longer than"),
        (b"1 2\n", ["--damping", 85], "outside [0, 1)"),
        (b"1 2\n", ["--damping", "high"], "--damping"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(incerta, data, flags, cause):
    Path("graph.txt").write_bytes(data)
    assert cause in incerta.refusal("pagerank", "graph.txt", *flags)


@pytest.mark.parametrize(
    "text",
    [
        "source,target,time,Weight,note\n1,2,100,9,first\n1,3,900,1,\n",
        "Source Node,Target Node,Year,Weight\n1,2,2000,9\n1,3,2000,1\n",
        "from\tto\tedge type\tweight\tcity\n1\t2\tby air\t9\tNew York\n1\t3\t\t1\tRome\n",
        'u,v,label,weight\n1,2,"a ""b"", c",9\n1,3,d,1\n',
        "1,2,9,note\n1,3,1,\n",
    ],
)
def test_the_weight_is_found_among_other_columns(incerta, text):
    Path("graph.csv").write_text(text)
    assert_scores(incerta.table("pagerank", "graph.csv", "--weighted")[1], solve([(1, 2, 9), (1, 3, 1)]))


def test_large_ids_come_back_unchanged(incerta):
    ids = [2**64 - 1, 2**64 - 2, 2**32]
    text = f"{ids[2]} {ids[1]}\n{ids[1]} {ids[0]}\n"
    lines = incerta.run("pagerank", "-", "-o", "-", input=text).stdout.splitlines()
    assert incerta.run("pagerank", "-", "-o", "top.npy", "--top", 2, input=text).returncode == 0
    assert [int(line.split(",")[0]) for line in lines[1:]] == ids
    assert np.load("top.npy").tolist() == [(i, float(line.split(",")[1])) for i, line in zip(ids[:2], lines[1:])]


def test_an_unconverged_result_is_written_with_status_3(incerta):
    done = incerta.run("pagerank", "-", "--max-iterations", 2, "-o", "out.csv", input=CLEAN)
    assert done.returncode == 3 and "not converged" in done.stderr
    assert len(Path("out.csv").read_text().splitlines()) == 5
    assert incerta.run("pagerank", "-", "--iterations", 2, input=CLEAN).returncode == 0
