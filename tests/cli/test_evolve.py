import contextlib
import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

BOWL = "--minimize", "(x - 1)^2 + (y + 2)^2", "--real", "x=-5:5", "y=-5:5", "--population", 11
TUTORIAL = (
    "--maximize",
    "x^2",
    "--integer",
    "x=1:31",
    "--population",
    4,
    "--selection",
    "roulette",
    "--crossover",
    "one-point",
    "--mutation",
    "flip",
)


def evolve(incerta, *words, status=0):
    done = incerta.run("evolve", "--backend", incerta.backend, "--json", *words)
    assert done.returncode == status, done.stderr
    summary = json.loads(done.stdout)
    del summary["seconds"]
    return summary


def script(text):
    Path("f.py").write_text("import sys, os, time\n" + text)
    return "--", sys.executable, "-S", "f.py"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.computes
def test_the_tutorial_prints_what_the_manual_shows(incerta):
    done = incerta.run("evolve", *TUTORIAL, "--good-enough", 961, "--trace", "--backend", incerta.backend)
    assert done.stdout.endswith("The best found is 961, at x = 31\n")
    for line in done.stdout.splitlines()[1:5]:
        bits, _, _, x, _, square = line.split()
        assert (max(1, int(bits, 2)), int(square)) == (int(x), int(x) ** 2)
    manual = Path(__file__).parents[2] / "docs/evolve-command.md"
    if manual.exists():
        assert "".join(f"    {line}\n" for line in done.stdout.splitlines()[:-2]) in manual.read_text()


@pytest.mark.computes
def test_variables_of_every_kind_meet_their_constraints(incerta):
    words = "--real", "x=-5:5", "--log-real", "r=1e-9:1", "--integer", "n=-9:9", "--choice", "c=16,32,64"
    summary = evolve(
        incerta,
        "--maximize",
        "-x^2 - abs(log10(r) + 4) + n - abs(c - 30)",
        *words,
        "--subject-to",
        "1 <= x <= 3",
        "--subject-to",
        "n < 4",
        "--generations",
        150,
        "--population",
        40,
    )
    assert summary["best"] == {"x": pytest.approx(1, abs=1e-3), "r": pytest.approx(1e-4, rel=1e-2), "n": 3, "c": "32"}
    assert summary["fitness"] == pytest.approx(0, abs=1e-2)
    impossible = evolve(incerta, *BOWL, "--subject-to", "x = 7", "--generations", 80, status=3)
    assert (impossible["feasible"], impossible["violation"]) == (False, pytest.approx(2, abs=1e-2))


@pytest.mark.computes
def test_several_formulas_give_their_front(incerta):
    summary, table = incerta.table(
        "evolve",
        "--maximize",
        "x",
        "--minimize",
        "x^2 + y",
        "--real",
        "x=0:1",
        "y=0:1",
        "--generations",
        40,
        "--reference",
        "0,1",
    )
    np.testing.assert_allclose(table["objective_2"], table["x"] ** 2 + table["y"])
    assert summary["hypervolume"] == pytest.approx(2 / 3, abs=0.01)
    assert len(summary["front"]) == len(table) > 90


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("x + z", '"z" is not a function or a variable'),
        ("x ** 2", "x^2"),
        ("x = 2", "=="),
        ("(0 < x < 3) * x", "chain"),
        ("max(0, sqrt(-1 - x))", "NaN"),
        ("1,5 * x", "comma"),
        ("(x", "parenthesis"),
        ("sqrt(-1 - x^2)", "NaN"),
    ],
)
def test_a_bad_formula_is_refused_with_its_cause(incerta, formula, cause):
    assert cause in incerta.refusal("evolve", "--minimize", formula, "--real", "x=0:1", "--generations", 1)


@pytest.mark.parametrize(
    ("condition", "want"), [("0 < x < 3 && y > 1", 3), ("(x + y == 1 && y >= 0.25) || (99 <= x <= 100)", 0.75)]
)
def test_conditions_join(incerta, condition, want):
    summary = evolve(
        incerta,
        "--maximize",
        "x",
        "--subject-to",
        condition,
        "--real",
        "x=-5:10",
        "y=0:2",
        "--tolerance",
        0.01,
        "--generations",
        150,
        "--population",
        40,
    )
    assert summary["fitness"] == pytest.approx(want, abs=0.02)


def test_repeats_do_not_crowd_out_a_front_and_a_lost_one_is_not_feasible(incerta):
    goals = "--maximize", "a", "--maximize", "b", "--maximize", "-a - b"
    assert len(evolve(incerta, *goals, "--integer", "a=0:7", "b=0:7", "--generations", 60)["front"]) == 64
    weak = "--subject-to", "x > 3", "--penalty", 0.1, "--generations", 20
    assert not evolve(incerta, "--minimize", "x^2", "--minimize", "(x - 1)^2", "--real", "x=-5:5", *weak, status=3)[
        "feasible"
    ]


def test_a_program_gets_its_arguments_as_they_are_and_may_fail(incerta):
    program = script("""
n, word, literal = int(sys.argv[1][4:]), sys.argv[2], sys.argv[3]
assert literal == "{m}; $(touch ran)"
print("epoch 3 of 9")
if n == 1: sys.exit(2)
if n == 2: time.sleep(600)
if n == 3: os.abort()
print(f"size={n}, accuracy: \033[1;32m{10 * n + (word == '>out {n}')}pct\033[0m\\n")
""")
    words = (
        "--integer",
        "n=1:6",
        "--choice",
        "w=a b,>out {n}",
        "--population",
        40,
        "--generations",
        2,
        "--timeout",
        1,
        "--jobs",
        12,
    )
    summary = evolve(
        incerta,
        "--maximize",
        "output",
        "--subject-to",
        "output1 <= 5",
        *words,
        *program,
        "--n={n}",
        "{w}",
        "{m}; $(touch ran)",
    )
    assert (summary["best"], summary["fitness"], summary["evaluations"]) == ({"n": 5, "w": ">out {n}"}, 51, 118)
    assert 3 <= summary["failures"] < summary["runs"] <= 12
    assert not {"ran", "out"} & set(os.listdir())


ONE_ROUND = "--minimize", "output", "--real", "x=0:1", "--population", 4, "--generations", 0


@pytest.mark.parametrize(
    "line",
    [
        "tensor(0.25, device='cuda:0')",
        "loss:0.25 on cuda:1",
        "0.25 for resnet50",
        "Array(0.25, dtype=float32)",
        "cpu:0.25",
        "run 3 0.25+-0.01",
        'run 3 "loss=0.25"',
        "run 3 area 0.25m2",
    ],
)
def test_a_digit_in_a_name_is_not_the_result(incerta, line):
    assert evolve(incerta, *ONE_ROUND, "--", "printf", "%.0s%s", "{x}", line)["fitness"] == 0.25


def test_a_program_may_use_every_core_when_threads_are_bound(incerta, monkeypatch):
    monkeypatch.setenv("OMP_PROC_BIND", "true")
    program = script("print(len(os.sched_getaffinity(0)))")
    assert evolve(incerta, *ONE_ROUND, *program, "{x}")["fitness"] == len(os.sched_getaffinity(0))


def test_a_program_ends_with_a_search_that_is_killed_as_it_starts(incerta):
    one_core = {min(os.sched_getaffinity(0))}

    def let_programs_run_first():
        os.sched_setaffinity(0, one_core)
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))

    program = "sh", "-c", "echo $$ > id; kill -KILL $PPID; exec sleep 100 # {x}"
    search = incerta.command("evolve", *ONE_ROUND, "--jobs", 1, "--", *program)
    for _ in range(5):
        subprocess.run(search, preexec_fn=let_programs_run_first)
        wait_for(lambda: not os.path.exists(f"/proc/{int(Path('id').read_text())}/cwd"))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGUSR1, signal.SIGHUP])
def test_programs_and_their_children_end_with_the_search(incerta, ending):
    program = "sh", "-c", "sleep 600 & echo $! > id.{x}; mv id.{x} id; wait"
    with subprocess.Popen(incerta.command("evolve", *ONE_ROUND, "--jobs", 1, "--", *program)) as search:
        wait_for(lambda: os.path.exists("id"))
        search.send_signal(ending)
    # A process that has ended has no working directory, even before it is reaped.
    wait_for(lambda: not os.path.exists(f"/proc/{int(Path('id').read_text())}/cwd"))


def test_runs_overlap_and_a_program_that_never_works_is_refused(incerta):
    words = (
        "evolve",
        "--minimize",
        "output",
        "--real",
        "x=0:1",
        "--population",
        4,
        "--generations",
        0,
        "--jobs",
        4,
        "--timeout",
        30,
    )
    os.mkdir("met")
    program = script("open('met/' + sys.argv[1], 'w')\nwhile len(os.listdir('met')) < 4: time.sleep(0.01)\nprint(1)")
    assert evolve(incerta, *words[1:], *program, "{x}")["failures"] == 0
    for command, cause in (("false", "exited with status 1"), ("./absent", "No such file")):
        done = incerta.run(*words, "--", command, "{x}")
        assert (done.returncode, cause in done.stderr) == (1, True)


def test_a_search_resumes_in_a_new_process_to_the_same_bits(incerta):
    words = *BOWL, "--islands", 2
    whole = evolve(incerta, *words, "--generations", 100, "--checkpoint", "whole", "--history", "history.csv")
    evolve(incerta, *words, "--generations", 40, "--checkpoint", "parts", "--history", "joined.csv")
    assert (
        evolve(
            incerta, *words, "--generations", 100, "--checkpoint", "parts", "--threads", 7, "--history", "joined.csv"
        )
        == whole
    )
    assert Path("joined.csv").read_text() == Path("history.csv").read_text()
    assert Path("parts").read_bytes() == Path("whole").read_bytes()
    rows = list(csv.DictReader(Path("history.csv").read_text().splitlines()))
    assert (len(rows), float(rows[-1]["fitness"])) == (101, whole["fitness"])
    assert "another problem" in incerta.refusal("evolve", *BOWL, "--checkpoint", "parts")


def test_a_checkpoint_of_version_1_goes_on(incerta):
    shutil.copy(Path(__file__).with_name("version-1.checkpoint"), "old")
    assert evolve(incerta, *TUTORIAL, "--generations", 2, "--checkpoint", "old")["best"] == {"x": 28}
    assert evolve(incerta, *TUTORIAL, "--generations", 4, "--checkpoint", "old")["best"] == {"x": 31}


def test_differential_evolution_of_version_1_goes_on_as_it_would_have(incerta):
    shutil.copy(Path(__file__).with_name("version-1-reals.checkpoint"), "old")
    words = "--minimize", "x*x + 3*(y - 1)^2", "--real", "x=-5:5", "y=-5:5", "--population", 8, "--checkpoint", "old"
    assert evolve(incerta, *words, "--generations", 5)["fitness"] == pytest.approx(0.02707030277108518, rel=1e-9)
    assert evolve(incerta, *words, "--generations", 30)["fitness"] == pytest.approx(3.5940310696270903e-10, rel=1e-6)


def test_a_kill_during_a_write_loses_nothing_and_ctrl_c_gives_the_best_so_far(incerta):
    words = (
        *BOWL,
        "--backend",
        incerta.backend,
        "--generations",
        10**9,
        "--checkpoint",
        "saved",
        "--checkpoint-seconds",
        0,
    )

    def is_saving(process):
        """Whether it holds a file of this folder open, which is nameless until it is whole."""
        with contextlib.suppress(OSError):
            links = [os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
            return any(Path(link).parent == Path.cwd() and Path(link).name != "saved" for link in links[3:])
        return False

    for _ in range(4):
        with subprocess.Popen(incerta.command("evolve", *words), stderr=subprocess.DEVNULL) as search:
            wait_for(lambda: os.path.exists("saved") and is_saving(search))
            search.kill()
    before = os.stat("saved").st_mtime_ns
    with subprocess.Popen(incerta.command("evolve", *words, "--json"), stdout=subprocess.PIPE) as search:
        wait_for(lambda: os.stat("saved").st_mtime_ns != before)
        search.send_signal(signal.SIGINT)
        summary = json.load(search.stdout)
    assert (search.returncode, summary["stopped_by"]) == (0, "interruption")
    assert summary["best"] == evolve(incerta, *BOWL, "--generations", summary["generations"])["best"]
