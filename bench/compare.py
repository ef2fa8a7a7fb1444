"""Runs incerta-bench and the peers on the same workloads, and prints the table of ratios as Markdown.

Each workload has processes of its own, and its row is printed as soon as it is known.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from processes import run_limited

HEADER = "| Workload | incerta | Fastest peer | Ratio | Notes |\n|---|---|---|---|---|"
FAMILIES_WITH_PEERS = (
    "entropy",
    "variance",
    "predict",
    "nuts",
    "em",
    "compare",
    "pagerank",
    "file",
    "markov",
    "generation",
    "fuzzy",
)
# A run in which one of these has no peer has failed.
MAIN_WORKLOADS = {
    "entropy/cpu/32x4096x1000",
    "entropy/cpu/100x100000x10",
    "variance/cpu/256x500000",
    "predict/cpu/256x100000",
    "nuts/cpu/net66",
    "em/cpu/diagonal",
    "compare/cpu/2x4000x10000",
    "pagerank/cpu/rmat21",
    "pagerank/cpu/crawl21",
    "file/cpu/rmat21",
    "markov/cpu/lattice32",
    "generation/cpu/onemax",
    "generation/cpu/knapsack",
    "generation/cpu/rastrigin",
    "fuzzy/cpu/matlab-pd-49-rules",
    "fuzzy/cpu/game-ai-95-rules",
    "entropy/cuda/32x32768x1000",
    "entropy/cuda/100x1000000x10",
    "entropy/cuda/8x32x1000-deferred",
    "variance/cuda/256x2000000",
    "predict/cuda/256x100000",
    "nuts/cuda/net66",
    "pagerank/cuda/rmat24",
    "generation/cuda/onemax",
}


@dataclass
class Row:
    workload: str
    seconds: float | None
    """None where there is no time to show."""
    note: str
    peers: dict[str, float] = field(default_factory=dict)


def spelled(seconds: float) -> str:
    if seconds >= 10:
        return f"{seconds:.1f} s"
    return f"{seconds * 1e6:.3g} µs" if seconds < 1e-4 else f"{seconds * 1e3:.{4 if seconds >= 1 else 3}g} ms"


def best_row(runs: list[dict[str, Any]]) -> Row:
    """The best repetition of a benchmark, since the peers count their best run too."""
    run = min((run for run in runs if run["run_type"] == "iteration"), key=lambda run: run["real_time"])
    workload = run["run_name"].removesuffix("/real_time")
    if workload.startswith("nuts/"):
        unit = "gradient" if "/cpu/" in workload else "effective_draw"
        return Row(workload, 1 / run[f"{unit}s_per_second"], f"per {unit.replace('_', ' ')}")
    if workload.startswith("fuzzy/"):
        return Row(workload, 1 / run["items_per_second"], "per row")
    note = ""
    if "sweeps" in run:
        note = f"{run['sweeps']:.0f} sweeps, {run['items_per_second'] / 1e9:.3g} G edges/s"
    elif "/cuda/" in workload and "bytes_per_second" in run:
        note = f"{run['bytes_per_second'] / 1e9:.4g} GB/s"
    return Row(workload, run["real_time"] / 1e3 / run.get("calls", 1), note)


def table_line(row: Row) -> str:
    if row.seconds is None:
        return f"| `{row.workload}` | | | | {row.note} |"
    peers = {peer: seconds for peer, seconds in row.peers.items() if peer != "floor"}
    note = f"{row.peers['floor'] / row.seconds:.0%} of the memory rate" if "floor" in row.peers else row.note
    rival = ["", ""]
    if peers:
        fastest = min(peers, key=peers.__getitem__)
        rival = [f"{fastest}, {spelled(peers[fastest])}", f"{peers[fastest] / row.seconds:.1f}x"]
    cells = [f"`{row.workload}`", spelled(row.seconds), *rival, note]
    return f"| {' | '.join(cells)} |"


def output_of(words: list[Any], limit: float) -> str:
    outcome = run_limited(words, limit)
    print(outcome.errors, end="", file=sys.stderr)
    if outcome.failure:
        raise RuntimeError(f"{Path(words[0]).name}: {outcome.failure}")
    return outcome.output


def list_workloads(bench: Path, pattern: str) -> list[str]:
    os.environ.setdefault("INCERTA_BENCH_FUZZY", str(Path(__file__).parents[1] / "examples/fan.fll"))
    listed = output_of([bench, "--benchmark_list_tests", f"--benchmark_filter={pattern}"], 60)
    return [name.removesuffix("/real_time") for name in listed.split()]


def time_incerta(bench: Path, workload: str, runs: int, limit: float) -> Row:
    options = [f"filter=^{workload}/", "format=json", f"repetitions={runs}", "min_time=0.1"]
    timings = json.loads(output_of([bench, *(f"--benchmark_{option}" for option in options)], limit))["benchmarks"]
    if label := timings[0].get("label"):
        return Row(workload, None, f"ran {label}")
    return best_row(timings)


def time_command(workload: str, words: list[Any], summary: Path) -> Row:
    """A whole command by the clock, from its files to its written result."""
    runs = []
    for _ in range(5):
        start = time.perf_counter()
        done = subprocess.run([*map(str, words), "--backend", "cpu", "--json"], stdout=subprocess.PIPE, check=True)
        seconds = time.perf_counter() - start
        summary.write_bytes(done.stdout)
        phases = json.loads(done.stdout)["seconds"]
        note = ", ".join(f"{phase} {spelled(part)}" for phase, part in phases.items() if part >= seconds / 100)
        runs.append((seconds, note))
    return Row(workload, *min(runs))


def time_file(command: Path, graph: Path) -> Row:
    words = [command, "pagerank", graph, "-o", graph.with_suffix(".csv")]
    return time_command(f"file/cpu/{graph.stem}", words, graph.with_suffix(".json"))


def time_comparison(command: Path, folder: Path) -> Row:
    import numpy as np  # The GPU's workloads do not need it.

    random = np.random.default_rng(0)
    observed = random.normal(size=10_000)
    files = [folder / "a.npy", folder / "b.npy"]
    for shift, file in zip((0, 0.02), files, strict=True):
        np.save(file, -((observed - random.normal(shift, 0.1, (4000, 10_000))) ** 2) / 2)
    return time_command("compare/cpu/2x4000x10000", [command, "compare", *files], folder / "compare.json")


def time_peers(row: Row, limit: float) -> bool:
    """Keeps the times that came, even if a later peer fails. Says whether all went well."""
    outcome = run_limited([sys.executable, Path(__file__).parent / "peers" / "run.py", row.workload], limit)
    print(outcome.errors, end="", file=sys.stderr)
    for timing in (json.loads(line) for line in outcome.output.splitlines() if line.startswith("{")):
        row.peers[timing["peer"]] = min(timing["seconds"], row.peers.get(timing["peer"], timing["seconds"]))
    if outcome.failure:
        print(f"The peers of {row.workload} failed: {outcome.failure}", file=sys.stderr)
    return not outcome.failure and (row.workload not in MAIN_WORKLOADS or bool(row.peers.keys() - {"floor"}))


def rows_of(workload: str, folder: Path, args: argparse.Namespace, limit: float) -> Iterator[Row]:
    """The workload's own row, and those of the whole commands that go with it."""
    yield time_incerta(args.bench, workload, args.runs, limit)
    for graph in folder.glob("*.mtx"):
        yield time_file(args.bench.with_name("incerta"), graph)
    if workload.startswith("loo/cpu/"):
        yield time_comparison(args.bench.with_name("incerta"), folder)


def compare(workload: str, args: argparse.Namespace) -> bool:
    """Prints the workload's rows, and says whether all went well."""
    complete = True
    deadline = min(time.monotonic() + args.limit, args.deadline)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["INCERTA_BENCH_DATA"] = folder
        try:
            for row in rows_of(workload, Path(folder), args, deadline - time.monotonic()):
                if not args.no_peers and row.seconds is not None and row.workload.split("/")[0] in FAMILIES_WITH_PEERS:
                    complete &= time_peers(row, deadline - time.monotonic())
                print(table_line(row), flush=True)
        except (RuntimeError, subprocess.CalledProcessError) as error:
            print(table_line(Row(workload, None, f"FAILED: {error}")), flush=True)
            return False
    return complete


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the incerta-bench program")
    parser.add_argument("pattern", help="a regular expression that picks workloads")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--no-header", action="store_true")
    parser.add_argument("--runs", type=int, default=5, help="how often incerta is timed")
    parser.add_argument("--limit", type=float, default=1800, help="the seconds that a workload and its peers may take")
    parser.add_argument("--seconds", type=float, default=math.inf, help="the seconds that all of them may take")
    args = parser.parse_args()
    args.deadline = time.monotonic() + args.seconds
    workloads = list_workloads(args.bench, args.pattern)
    if "crossover" not in args.pattern:  # They take long, and only matter with a GPU.
        workloads = [workload for workload in workloads if not workload.startswith("crossover/")]
    if not args.no_header:
        print(HEADER, flush=True)
    results = [compare(workload, args) for workload in workloads]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
