"""INCERTA_BIN names a build's programs, and INCERTA_SUFFIX=-ptx picks those on the interpreter."""

import gzip
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

BIN = Path(os.environ["INCERTA_BIN"])
SUFFIX = os.environ.get("INCERTA_SUFFIX", "")
BACKEND = "cuda" if SUFFIX == "-ptx" else "cpu"
ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "ASAN_OPTIONS": "detect_leaks=0",  # Open MPI has its own.
}
TCP = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
EDGES = np.random.default_rng(0).integers(0, 400, (3000, 2)) ** 2 // 400
SEARCH = [
    "evolve",
    "--minimize",
    "(x - 1)^2 + abs(n) + sin(9 * x)",
    "--real",
    "x=-5:5",
    "--integer",
    "n=-99:99",
    "--islands",
    3,
]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(ranks, *words, backend=BACKEND):
    program = ["mpirun", "-n", ranks, BIN / f"incerta-mpi{SUFFIX}"] if ranks else [BIN / f"incerta{SUFFIX}"]
    return [str(word) for word in (*program, *words, "--backend", backend, "--threads", 1)]


def run(words, **environment):
    return subprocess.run(
        words, capture_output=True, text=True, timeout=300, env=ENVIRONMENT | environment, check=False
    )


def summary_of(words, **environment):
    done = run([*words, "--json"], **environment)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def expect_same_ranks(ranks, *words, backend="cpu", **environment):
    one = summary_of(command(0, "pagerank", *words, "-o", "one.csv", backend="cpu"))
    many = summary_of(command(ranks, "pagerank", *words, "-o", "many.csv", backend=backend), **environment)
    want, got = (
        dict(line.rsplit(",", 1) for line in Path(f"{name}.csv").read_text().splitlines()[1:])
        for name in ("one", "many")
    )
    assert (many["nodes"], many["edges"], got.keys()) == (one["nodes"], one["edges"], want.keys())
    assert sum(abs(float(got[key]) - float(want[key])) for key in want) <= one["error_bound"] + many["error_bound"]
    return many


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_the_library(ranks):
    done = run(["mpirun", "-n", str(ranks), str(BIN / f"incerta-mpi-tests{SUFFIX}"), "--gtest_brief=1"])
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_mpi_that_forbids_threads_is_refused():
    done = run(["mpirun", "-n", "1", str(BIN / f"incerta-mpi-tests{SUFFIX}"), "--thread-single"])
    assert done.returncode != 0 and "MPI allows no threads" in done.stdout + done.stderr


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_pagerank_and_evolve_match_one_process(ranks):
    np.savetxt("graph.txt", EDGES * 10**12, "%d", header="A comment")
    Path("seeds.txt").write_text(f"{EDGES[0, 0] * 10**12} 1\n")
    expect_same_ranks(ranks, "graph.txt", "--personalize", "seeds.txt", backend=BACKEND, **(TCP if ranks == 3 else {}))
    one, many = (summary_of(command(count, *SEARCH, "--generations", 25, "--population", 30)) for count in (0, ranks))
    assert (many["best"], many["fitness"], many["evaluations"]) == (one["best"], one["fitness"], one["evaluations"])


def test_every_kind_of_file_is_shared_out():
    rows = [f'"p {a}",q{b},{a % 3}' for a, b in np.tile(EDGES, (20, 1))]
    Path("text.csv").write_text("\ufeffsource,target,weight\r\n" + "\r\n".join(rows), encoding="utf-8")
    held = expect_same_ranks(3, "text.csv", "--undirected")["edges_of_ranks"]
    assert max(held) < 1.1 * min(held)
    Path("parts").mkdir()
    for part, edges in enumerate(np.array_split(EDGES, 3)):
        Path(f"parts/{part}.gz").write_bytes(gzip.compress("".join(f"{a} {b}\n" for a, b in edges).encode()))
    expect_same_ranks(2, "parts")
    Path("two.mtx").write_text("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n")
    expect_same_ranks(4, "two.mtx")


@pytest.mark.parametrize("spelling", ["{}", "n{}"])
def test_ids_and_names_come_from_the_ranks_that_own_them(spelling):
    def lines(pattern, rows):
        return "".join(pattern.replace("@", spelling).format(*row) + "\n" for row in rows)

    nodes = np.unique(EDGES)
    Path("graph.txt").write_text("from to weight\n" + lines("@ @ {}", [(a, b, a % 3) for a, b in EDGES]))
    Path("names.txt").write_text(lines("@ page {}", [(node, node) for node in nodes[::2]]))
    Path("sets.txt").write_text(lines("s{} @ 1", [(node % 2, node) for node in nodes[::37]]))
    Path("start.txt").write_text(lines("@ {}", [(node, node) for node in nodes[::3]]))
    Path("unknown.txt").write_text(lines("@ 1", [(nodes[0],), (min(set(range(400)) - set(nodes)),)]))
    summary_of(command(0, "convert", "graph.txt", "-o", "graph.bin", backend="cpu"))
    for graph, ranks in [("graph.txt", 3), ("graph.bin", 2)]:
        expect_same_ranks(ranks, graph, "--start", "start.txt")
        words = ["pagerank", graph, "--names", "names.txt", "--personalize-sets", "sets.txt", "--top", 7]
        one, many = (summary_of(command(count, *words, backend="cpu"))["top"] for count in (0, ranks))
        assert many == [entry | {"score": pytest.approx(entry["score"], abs=2e-6)} for entry in one]
    refused = run(command(3, "pagerank", "graph.txt", "--personalize", "unknown.txt", backend="cpu"))
    assert "unknown.txt, line 2" in refused.stderr and "is not a node" in refused.stderr


def test_an_error_on_one_rank_ends_all_with_one_message():
    lines = [f"{a} {b}" for a, b in EDGES]
    Path("graph.txt").write_text("\n".join([*lines[:2900], "7", *lines[2900:]]) + "\n")
    done = run(command(3, "pagerank", "graph.txt", "-o", "ranks.csv"))
    assert (done.returncode, done.stderr.count("incerta:"), os.listdir()) == (1, 1, ["graph.txt"])
    assert "graph.txt, line 2901: an edge needs a source and a target" in done.stderr


def test_ranks_raise_the_doubts_that_one_process_would():
    Path("parts").mkdir()
    Path("parts/0.gz").write_bytes(gzip.compress(b"# nothing here\n"))
    Path("parts/1.gz").write_bytes(gzip.compress(b"alpha beta\na b\nb a\na c"))
    for ranks in (0, 2):
        done = run(command(ranks, "pagerank", "parts", backend="cpu"))
        assert "a header or an edge?" in done.stderr and "1.gz: the last line has no line break" in done.stderr
    assert "cannot share a pipe" in run(command(2, "pagerank", "parts", "--personalize", "-", backend="cpu")).stderr
    os.mkfifo("parts/2")
    assert "cannot share a pipe" in run(command(2, "pagerank", "parts", backend="cpu")).stderr


def test_a_program_does_not_take_itself_for_a_rank():
    program = ["--", "sh", "-c", 'echo "{x} 7$PMIX_RANK$OMPI_COMM_WORLD_RANK"']
    search = command(3, "evolve", "--minimize", "output", "--real", "x=0:1", "--population", 6, backend="cpu")
    done = run([*search, "--generations", "0", "--json", *program])
    assert json.loads(done.stdout)["fitness"] == 7 and done.stderr.count("the same `output`") == 1


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_rank_leaves_no_output_and_the_search_resumes(victim):
    search = [*SEARCH, "--population", 30, "--checkpoint", "saved", "--checkpoint-seconds", 0]
    with subprocess.Popen(
        command(2, *search, "--generations", 10**9, "-o", "best.csv", backend="cpu"),
        env=ENVIRONMENT,
        stderr=subprocess.DEVNULL,
    ) as launcher:
        while launcher.poll() is None and not (Path("saved").exists() and Path("saved").stat().st_size > 1500):
            time.sleep(0.01)
        children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
        os.kill(int(children[victim]), signal.SIGKILL)
        assert launcher.wait(60) != 0
    assert {name for name in os.listdir() if not name.endswith(".part")} == {"saved"}
    reached = summary_of(command(0, *search, "--generations", 0, backend="cpu"))["generations"]
    resumed = summary_of(command(3, *search, "--generations", reached + 5, backend="cpu"))
    whole = summary_of(command(0, *SEARCH, "--population", 30, "--generations", reached + 5, backend="cpu"))
    assert (resumed["best"], resumed["evaluations"]) == (whole["best"], whole["evaluations"])


def test_interrupting_mpirun_keeps_the_best_so_far():
    search = [*SEARCH, "--population", 30, "--checkpoint", "saved", "--checkpoint-seconds", 0]
    with subprocess.Popen(
        command(2, *search, "--generations", 10**9, "-o", "best.csv", backend="cpu"),
        env=ENVIRONMENT | {"OMPI_MCA_odls_base_sigkill_timeout": "3"},
        stdout=subprocess.DEVNULL,
    ) as launcher:
        while launcher.poll() is None and not (Path("saved").exists() and Path("saved").stat().st_size > 1500):
            time.sleep(0.01)
        launcher.send_signal(signal.SIGINT)
        launcher.wait(60)
    run(command(0, *search, "--generations", 0, "-o", "saved.csv", backend="cpu"))
    assert Path("best.csv").read_text() == Path("saved.csv").read_text()
