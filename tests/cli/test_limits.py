"""Input past a limit in docs/command-line.md is refused by name, in little memory."""

import gzip
import os
import resource
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
DEEP = 50_000
FAN = (EXAMPLES / "fan.fll").read_text()
EVOLVE = ["evolve", "--real", "x=0:1", "--minimize"]


def cap_memory():
    if "INCERTA_SANITIZED" not in os.environ:  # Sanitizers need address space.
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))


def refusal(incerta, *words):
    done = incerta.run(*words, "--backend", "cpu", "--threads", 2, preexec_fn=cap_memory)
    assert done.returncode == 1, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    "words",
    [["pagerank"], ["markov"], ["mixture"], ["knapsack"], ["portfolio"], ["circuit"], ["fuzzy", EXAMPLES / "fan.fll"]],
    ids=lambda words: words[0],
)
def test_a_row_of_four_gigabytes(incerta, words):
    Path("input").write_bytes(gzip.compress(b"1" * (1 << 22)) * 1024)
    assert "longer than 16 MiB" in refusal(incerta, *words, "input")


def test_a_rule_file_of_four_gigabytes(incerta):
    Path("input").write_bytes(gzip.compress((b"x" * 1023 + b"\n") * 4096) * 1024)
    assert "longer than 64 MiB" in refusal(incerta, "fuzzy", "input", EXAMPLES / "fan.csv")


CASES = {
    "columns": (["mixture", "input"], ",".join(["1"] * 100_001), "100000"),
    "assets": (["portfolio", "input"], "10001\n" + "0.1 0.1\n" * 10_001, "10000"),
    "circuit inputs": (["circuit", "input"], ".i 40\n.o 1\n", "16"),
    "nodes": (["pagerank", "input"], f"%%MatrixMarket matrix coordinate pattern general\n{2**31} {2**31} 0\n", "2147"),
    "condition": (["certainty", "input", EXAMPLES / "flu.csv"], f"if {'(' * DEEP}fever then flu cf 1", "200"),
    "negation": (["certainty", "input", EXAMPLES / "flu.csv"], f"if {'not (' * DEEP}fever then flu cf 1", "200"),
    "fuzzy rule": (["fuzzy", "input", EXAMPLES / "fan.csv"], FAN.replace("rule: if", "rule: if" + " (" * DEEP), "200"),
    "document": (["search", "input", "word"], '{"text": ' + "[" * DEEP, "200 deep"),
    "configuration": (["circuit", EXAMPLES / "xor.pla", "--from", "input"], '{"a": ' * DEEP, "200 deep"),
    "formula": ([*EVOLVE, "(" * DEEP + "x" + ")" * DEEP], "", "200 deep"),
    "constraint": ([*EVOLVE, "x", "--subject-to", "(" * DEEP + "x < 1" + ")" * DEEP], "", "200 deep"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_size_or_depth_past_its_limit(incerta, case):
    words, text, limit = CASES[case]
    Path("input").write_text(text + "\n")
    assert limit in refusal(incerta, *words).replace(",", "")


def test_an_array_that_claims_more_than_it_holds(incerta):
    with open("input.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    assert "truncated" in refusal(incerta, "variance", "input.npy")
