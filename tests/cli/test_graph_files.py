import gzip
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ranks import CLEAN, assert_ranks, assert_scores, solve

BANNER = b"%%MatrixMarket matrix coordinate "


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
        (b"1 2\n2 x\n", [], 'line 2: the id "x" is not a plain whole number'),
        (b"a b\nc d\n", [], "--header or --no-header"),
        (b"0,1\n5,6\n6,7\n", [], "--header or --no-header"),
        (b"a b\nb c\n#b a\n", [], 'line 3: is "#b a" a comment or an edge'),
        (b"src,dst\na,b\nsrc,dst\nb,a\n", [], "line 3: this repeats the header"),
        (b"id,follower,followee,weight\n1,a,b,1\n", [], "Pass --source and --target"),
        (b"a b\nb c\nNew York c\n", ["--unweighted"], "line 3: there are 3 fields"),
        (b"u,v\n1,2\n", ["--source", "w"], 'no header with a column named "w"'),
        (b"1 2\n1 18446744073709551616\n", [], "line 2: the id"),
        (b"1\t\t5\n", ["--unweighted"], "the id in column 2 is empty"),
        (b"1\t2\t\t1700\n", ["--weighted"], "the weight is missing"),
        (b"from,to,weight\n1,2,1,500\n", ["--weighted"], "line 2: there are 4 fields here, but 3 above"),
        (b"1 2 900\n1 3 1 500\n", ["--weighted"], "line 2: there are 4 fields"),
        (b"1,2\n#N/A,20\n", [], 'line 2: the id "#N/A"'),
        (b'1,2,"a\n7,8,b\n', ["--unweighted"], "line 1: a quoted field does not end"),
        (b"1.0 2.0\n", [], "save ids as integers"),
        (b"1 2 3\n", [], "--weighted or --unweighted"),
        (b"1 2 3\n2 1\n", ["--weighted"], "line 2: the weight is missing"),
        (b"1;2;1,500\n", ["--weighted"], "--decimal"),
        (b"1 2 -1\n", ["--weighted"], "negative"),
        (b"1 2 nan\n", ["--weighted"], "not finite"),
        (BANNER + b"pattern general\n2 2 2\n1 2\n", [], "promises 2 entries, but it holds 1"),
        (BANNER + b"pattern general\n2 2 1\n1 2\n2 1\n", [], "holds 2 entries"),
        (BANNER + b"real general\n% note\n2 2 1\n1 3 1\n", [], 'line 4: the index "3" is outside 1 to 2'),
        (BANNER + b"real general\n2 2 1\n1 2\n", [], "line 3: an entry must be"),
        (BANNER + b"complex general\n2 2 1\n1 2 1 1\n", [], '"complex"'),
        (b"% asym unweighted\n% 3 9 9\n1 2\n", [], "promises 3 entries"),
        (gzip.compress(CLEAN.encode()) + b"1 2\n", [], "gzip stream is damaged"),
        (b"# Nodes: 9 Edges: 3\n1 2\n", [], "promises 3 entries, but it holds 1"),
        (b"# nothing\n", [], "no edges"),
        (gzip.compress(CLEAN.encode())[:-4], [], "ends early"),
        (CLEAN.encode("utf-16"), [], "--encoding utf-16"),
        (b"1" * (17 << 20), [], "longer than 16 MiB"),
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
        "weight,target,source\n9,2,1\n1,3,1\n",
        ",u,v,weight\n0,1,2,9\n1,1,3,1\n",
        "1;2;4,5\n1;3;0,5\n",
        'source,target,note,weight\n1,2,"two\n7,8,lines",9\n1,3,,1\n',
    ],
)
def test_the_weight_is_found_among_other_columns(incerta, text):
    Path("graph.csv").write_text(text)
    flags = [] if "weight" in text.lower() else ["--weighted"]
    assert_scores(incerta.table("pagerank", "graph.csv", *flags)[1], solve([(1, 2, 9), (1, 3, 1)]))


def test_large_ids_come_back_unchanged(incerta):
    ids = [2**64 - 1, 2**64 - 2, 2**32]
    text = f"{ids[2]} {ids[1]}\n{ids[1]} {ids[0]}\n"
    lines = incerta.run("pagerank", "-", "-o", "-", input=text).stdout.splitlines()
    assert incerta.run("pagerank", "-", "-o", "top.npy", "--top", 2, input=text).returncode == 0
    assert [int(line.split(",")[0]) for line in lines[1:]] == ids
    assert np.load("top.npy").tolist() == [(i, float(line.split(",")[1])) for i, line in zip(ids[:2], lines[1:])]


@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [
        ("g.txt", "a b\nb c\n", "abc"),
        ("g.csv", "follower,followee\na,b\nb,c\n", "abc"),
        ("g.txt", "My pages\n\nTo;From\nb;a\nc;b\n", "abc"),
        ("g.csv", 'from,to\n"Smith, J.",#tag\n#tag,"say ""hi"""\n', ["Smith, J.", "#tag", 'say "hi"']),
        ("g.tsv", '"Weird Al" Y\tNew York\nNew York\tZürich\n', ['"Weird Al" Y', "New York", "Zürich"]),
        ("g.tsv", "#from\tto\n%C3%85land\tBede\n#a note\nBede\tCat\n", ["%C3%85land", "Bede", "Cat"]),
        ("g.txt", "#ai #ml\n# a note\n#ml python\n", ["#ai", "#ml", "python"]),
        ("g.csv", "source,target\nCoal,Origin\nOrigin,Destination\n", ["Coal", "Origin", "Destination"]),
        ("g.csv", "0,1\na,b\nb,c\n", "abc"),
        ("g.csv", ",0,1\n0,10,20\n1,20,30\n", ["10", "20", "30"]),
        ("g.txt", '"V1" "V2"\n"1" 10 20\n"2" 20 30\n', ["10", "20", "30"]),
        ("g.csv", "src,dst\n1,2\nsrc,dst\n2,3\n", "123"),
        ("g.csv", "# a long note\n" * 30_000 + "to,from\n2,1\n3,2\n", "123"),
        ("g.txt", "007 7\n7 07\n", ["007", "7", "07"]),
        ("g.txt", "-5 3\n3 -9223372036854775808\n", ["-5", "3", "-9223372036854775808"]),
    ],
    ids=lambda value: "",
)
def test_ids_are_found_and_come_back_unchanged(incerta, name, text, ids):
    Path(name).write_text(text, encoding="utf-8")
    assert_ranks(incerta, [ids[:2], ids[1:]], name)


def test_columns_are_chosen_by_heading_or_number(incerta):
    Path("g.csv").write_text("clicks,Page Name,referrer\n9,b,a\n1,c,a\n")
    edges = [("a", "b", 9), ("a", "c", 1)]
    assert_ranks(incerta, edges, "g.csv", "--source", "referrer", "--target", "page_name", "--weight", "clicks")
    assert_ranks(incerta, edges, "g.csv", "--source", 3, "--target", 2, "--weight", 1)


@pytest.mark.parametrize(
    "text",
    [
        "%%MatrixMarket matrix coordinate real symmetric\r\n%\r\n3 3 3\r\n2 1 2.5\r\n3 3 1e0\r\n 3  1  4\r\n",
        "%%matrixmarket MATRIX array real general\n3 3\n0\n2.5\n4\n2.5\n0\n0\n4\n0\n1\n",
        "%%MatrixMarket matrix array real symmetric\n3 3\n0\n2.5\n4\n0\n0\n1\n",
    ],
)
def test_matrix_market_values_are_weights(incerta, text):
    assert_ranks(incerta, [(1, 2, 2.5), (2, 1, 2.5), (3, 3, 1), (1, 3, 4), (3, 1, 4)], "-", input=text)


def test_parts_make_one_graph(incerta):
    Path("parts").mkdir()
    Path("parts/_SUCCESS").write_text("done")
    Path("parts/part-0").write_text("")
    Path("parts/part-1").write_text("to,from\nb,a\n")
    Path("parts/part-2.gz").write_bytes(gzip.compress(b"from,to\nb,c\n"))
    Path("parts/part-3").write_text("a,c\n")
    assert_ranks(incerta, ["ab", "bc", "ca"], "parts")
    assert_ranks(incerta, ["ab", "bc"], "parts/part-1", "parts/part-2.gz")
    Path("header.csv").write_text(":END_ID,:START_ID\n")
    assert_ranks(incerta, ["ca"], "header.csv", "parts/part-3")
    assert "folder that is an input" in incerta.run("pagerank", "parts", "-o", "parts/ranks.csv").stderr


@pytest.mark.skipif(not shutil.which("zstd"), reason="needs the zstd program")
def test_zstd_is_read_only_when_whole(incerta):
    packed = subprocess.run(["zstd"], input=CLEAN.encode(), capture_output=True, check=True).stdout
    Path("g.zst").write_bytes(packed + packed)
    assert_ranks(incerta, [line.split() for line in CLEAN.splitlines()], "g.zst")
    for cut in (1, 4, 12):
        Path("g.zst").write_bytes(packed + packed[:-cut])
        assert "zstd stream ends early" in incerta.refusal("pagerank", "g.zst")


@pytest.mark.parametrize(
    ("spell", "line"),
    [
        (lambda node: 7**node % 2**64, "{} {} {}\r\n"),
        (lambda node: f"page/{node}", '{},"{}",{},"a note\nof ""two"" lines"\n'),
    ],
    ids=["numbers", "text"],
)
def test_many_blocks_give_one_answer_on_any_thread_count(incerta, spell, line):
    rows = np.random.default_rng(1).integers(1, 40, (25_000, 3)).tolist()
    edges = [(spell(source), spell(target), weight) for source, target, weight in rows]
    text = "".join(line.format(*edge) for edge in edges)
    Path("g.txt").write_bytes(text.encode())
    assert_ranks(incerta, edges, "g.txt", "--weighted", "--threads", 5)
    assert (
        Path("out.csv").read_text()
        == incerta.run(
            "pagerank", "g.txt", "--weighted", "--threads", 1, "--backend", incerta.backend, "-o", "-"
        ).stdout
    )
    Path("g.txt").write_bytes((text + line.format(1, 2, -1) + text + "x\n").encode())
    number = text.count("\n") + 1
    assert f"line {number}: the weight" in incerta.refusal("pagerank", "g.txt", "--weighted", "--threads", 5)


def test_a_symmetric_matrix_may_list_either_triangle_or_both(incerta):
    banner = "%%MatrixMarket matrix coordinate unsigned-integer symmetric\n"
    for entries in ("3 3 2\n2\t\t1\t\t1\n3 3 4\n", "3 3 2\n1 2 1\n3 3 4\n", "3 3 3\n2 1 1\n1 2 1\n3 3 4\n"):
        assert_ranks(incerta, [(1, 2, 1), (2, 1, 1), (3, 3, 4)], "-", input=banner + entries)
    assert "both triangles" in incerta.refusal("pagerank", "-", input=banner + "3 3 2\n2 1 1\n1 2 5\n")


def test_weights_follow_the_files_decimal_mark(incerta):
    text = "source;target;weight\n1;2;{}\n1;3;{}\n"
    for first, second, flags in [("1.200", "300,0", []), ("1,200.0", "300", []), ("120%", "3/10", [])]:
        assert_ranks(incerta, [(1, 2, 4), (1, 3, 1)], "-", *flags, input=text.format(first, second))
    assert "--decimal" in incerta.refusal("pagerank", "-", input=text.format("1.200", 300))
    assert_ranks(incerta, [(1, 2, 4), (1, 3, 1)], "-", "--decimal", ",", input=text.format("1.200", 300))
    late = "1 2 1.200\n" * 40_000 + "1 3 300,5\n"
    assert "line 40001" in incerta.refusal("pagerank", "-", "--weighted", input=late)


PATH = [(1, 2), (2, 1), (2, 3), (3, 2)]


@pytest.mark.parametrize(
    ("text", "flags", "edges"),
    [
        ("# Undirected graph: path.txt\n1 2\n2 3\n", [], PATH),
        ("% sym unweighted\n1 2\n2 3\n", [], PATH),
        ("# directed: false\n1 2\n2 3\n", [], PATH),
        ("# This graph is undirected.\n1 2\n2 1\n2 3\n3 2\n3 3\n", [], [*PATH, (3, 3)]),
        ("# Undirected graph\n1 2\n2 3\n", ["--directed"], PATH[::2]),
        ("Source,Target,Type\n1,2,Undirected\n2,3,Directed\n", [], PATH[:3]),
        ("# to from\n2 1\n3 2\n", [], PATH[::2]),
        ("1 2 {'color': 'red', 'weight': 3}\n1 3 {}\n", [], [(1, 2, 3), (1, 3, 1)]),
        ("1,2,{'cost': np.float64(3.0)}\n1,3,{'cost': 1}\n", ["--weight", "cost"], [(1, 2, 3), (1, 3, 1)]),
        ("ann #cats\nbob #dogs\nann bob\n", [], [("ann", "#cats"), ("bob", "#dogs"), ("ann", "bob")]),
        ("from,to\nZA,NA\nNA,AO\n", ["--keep-na"], [("ZA", "NA"), ("NA", "AO")]),
        ("3 3\n1 2\n2 3\n3 1\n", ["--skip-rows", 1], [(1, 2), (2, 3), (3, 1)]),
        ("from,to,note\na,b,seen\nb,c,new\n", [], ["ab", "bc"]),
    ],
    ids=lambda value: "",
)
def test_a_graph_is_what_its_file_says(incerta, text, flags, edges):
    assert_ranks(incerta, edges, "-", *flags, input=text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2\n2 3 4\n3 1 2 4\n4 1\n", "adjacency list"),
        ("a,b,c\nb,c,\nc,a,\n", "adjacency list"),
        ("0 1 2\n1 2 3\n2 3 4\n3 4 0\n4 0 1\n", "adjacency list"),
        ("4 4\n2 4\n1 3\n2 4\n1 3\n", "METIS"),
        ("3 2\n2\n1 3\n2\n", "djacency list"),
        (",a,b,c\na,0,1,1\nb,1,0,0\nc,0,1,0\n", "adjacency matrix"),
        ("0 1 1\n1 0 0\n0 1 0\n", "adjacency matrix"),
        ('Creator "igraph"\ngraph\n[\n  directed 1\n]\n', "GML"),
        ('<?xml version="1.0"?>\n<graphml>\n</graphml>\n', "GraphML"),
        ('<?xml version="1.0"?>\n<gexf>\n</gexf>\n', "GEXF"),
        ('*Vertices 2\n1 "a"\n2 "b"\n*Arcs\n1 2\n', "Pajek"),
        ("digraph G {\n a -> b\n}\n", "DOT"),
        ("c a road\np sp 2 1\na 1 2 7\n", "DIMACS"),
        ("New York Rome {}\nRome San Diego {}\n", "hold the separator"),
        ("link_id,page_a,page_b\n1,5,6\n2,6,7\n3,7,5\n", "--source and --target"),
        ("a\tpp\tb\nb\tpp\tc\n", "SIF"),
        ("from,to\na,b\nb,NA\n", '"NA" marks a missing value'),
        ("Alice,Bob\nCarol,Dave\nDave,Carol\n", "--header or --no-header"),
        ("airline,leaves,lands\nAF,CDG,OSL\nSK,OSL,CDG\n", "--header or --no-header"),
        ("from,to\nNew York,Rome\nRome,New\u00a0York\n", "two ids look like"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_no_edge_list_is_refused_by_name(incerta, text, cause):
    assert cause in incerta.refusal("pagerank", "-", "--unweighted", input=text)


def test_streams_are_read_as_their_specifications_allow(incerta):
    edges = [line.split() for line in CLEAN.splitlines()]
    Path("g").write_bytes(gzip.compress(CLEAN.encode()) + bytes(100_000))
    assert_ranks(incerta, edges, "g")
    Path("g").write_bytes(gzip.compress(CLEAN.encode()) + bytes(9) + b"1 2\n")
    assert "damaged" in incerta.refusal("pagerank", "g")

    def zstd_frame(window):
        return b"\x28\xb5\x2f\xfd\0" + bytes([window]) + (8 * len(CLEAN) + 1).to_bytes(3, "little") + CLEAN.encode()

    for magic in (0x184D2A50, 0x184D2A57, 0x184D2A5F):
        Path("g").write_bytes(magic.to_bytes(4, "little") + b"\2\0\0\0hi" + zstd_frame(0))
        assert_ranks(incerta, edges, "g")
    Path("g").write_bytes(zstd_frame(0xF0))
    assert "window that is too large" in incerta.refusal("pagerank", "g")


def test_an_edge_may_look_like_a_header_of_numbers(incerta):
    assert incerta.rows("pagerank", "-", "--header", input="0,1\n1,2\n0,1\n2,0\n")[0]["edges"] == 3


@pytest.mark.parametrize(("heading", "cell"), [("directed", "False"), ("kind", "Undirected")])
def test_any_column_may_give_the_direction(incerta, heading, cell):
    assert incerta.rows("pagerank", "-", input=f"source,target,{heading}\n1,2,{cell}\n2,3,{cell}\n")[1][0][0] == "2"
