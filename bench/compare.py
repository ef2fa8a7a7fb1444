"""Runs incerta-bench and the peers on the same workloads, and prints the table of ratios as Markdown."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TARGETS = {
    "entropy/cpu/32x4096x1000": "15x",
    "entropy/cpu/100x100000x10": "10x",
    "variance/cpu/256x500000": "4.5x",
    "predict/cpu/256x100000": "3x",
    "nuts/cpu/net66": "5x",
    "em/cpu/diagonal": "15x",
    "compare/cpu/2x4000x10000": "10x",
    "pagerank/cpu/rmat21": "3x",
    "pagerank/cpu/crawl21": "2x",
    "file/cpu/rmat21": "2x",
    "generation/cpu/onemax": "3x",
    "generation/cpu/knapsack": "15x",
    "generation/cpu/rastrigin": "5x",
    "fuzzy/cpu/matlab-pd-49-rules": "25x",
    "fuzzy/cpu/game-ai-95-rules": "25x",
    "entropy/cuda/32x32768x1000": "1.5x, 80%",
    "entropy/cuda/100x1000000x10": "1.5x, 80%",
    "entropy/cuda/8x32x1000-deferred": "15 µs",
    "variance/cuda/256x2000000": "1.5x, 80%",
    "predict/cuda/256x100000": "2x",
    "nuts/cuda/net66": "10x",
    "pagerank/cuda/rmat24": "3x, 100 G edges/s",
    "generation/cuda/onemax": "3x, 0.3 ms",
}


@dataclass
class Row:
    workload: str
    seconds: float
    note: str
    peers: dict[str, float] = field(default_factory=dict)


def spelled(seconds: float) -> str:
    if seconds >= 10:
        return f"{seconds:.1f} s"
    return f"{seconds * 1e6:.3g} µs" if seconds < 1e-4 else f"{seconds * 1e3:.{4 if seconds >= 1 else 3}g} ms"


def best_rows(runs: list[dict[str, Any]]) -> list[Row]:
    """The best repetition of each benchmark, since the peers count their best run too."""
    rows: dict[str, Row] = {}
    for run in runs:
        if run["run_type"] != "iteration":
            continue
        workload = run["run_name"].removesuffix("/real_time")
        seconds = run["real_time"] / 1e3 / run.get("calls", 1)
        note = f"{run['sweeps']:.0f} sweeps, {run['items_per_second'] / 1e9:.3g} G edges/s" if "sweeps" in run else ""
        if workload.startswith("nuts/"):
            unit = "gradient" if "/cpu/" in workload else "effective_draw"
            seconds, note = 1 / run[f"{unit}s_per_second"], f"per {unit.replace('_', ' ')}"
        if workload.startswith("fuzzy/"):
            seconds, note = 1 / run["items_per_second"], "per row"
        if workload not in rows or seconds < rows[workload].seconds:
            rows[workload] = Row(workload, seconds, note)
    return list(rows.values())


def table_line(row: Row) -> str:
    peers = {peer: seconds for peer, seconds in row.peers.items() if peer != "floor"}
    note = f"{row.peers['floor'] / row.seconds:.0%} of the memory rate" if "floor" in row.peers else row.note
    rival = ["not measured", ""]
    if peers:
        fastest = min(peers, key=peers.__getitem__)
        rival = [f"{fastest}, {spelled(peers[fastest])}", f"{peers[fastest] / row.seconds:.1f}x"]
    cells = [f"`{row.workload}`", spelled(row.seconds), *rival, TARGETS.get(row.workload, ""), note]
    return f"| {' | '.join(cells)} |"


def time_incerta(bench: Path, pattern: str) -> list[Row]:
    options = [f"filter={pattern}", "format=json", "repetitions=5", "min_time=0.1"]
    done = subprocess.run([bench, *(f"--benchmark_{o}" for o in options)], stdout=subprocess.PIPE, check=True)
    return best_rows(json.loads(done.stdout)["benchmarks"]) if done.stdout.strip() else []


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
        runs.append(Row(workload, seconds, note))
    return min(runs, key=lambda row: row.seconds)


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


def time_peers(rows: list[Row], seconds: int) -> bool:
    """Says whether every workload with a target got a peer. Those go first, in case time runs out."""
    by_workload = {row.workload: row for row in sorted(rows, key=lambda row: row.workload not in TARGETS)}
    script = Path(__file__).parent / "peers" / "run.py"
    command = ["timeout", str(seconds), sys.executable, str(script), *by_workload]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    for timing in map(json.loads, done.stdout.splitlines()):
        peers = by_workload[timing["workload"]].peers
        peers[timing["peer"]] = min(timing["seconds"], peers.get(timing["peer"], timing["seconds"]))
    return done.returncode == 0 and all(row.peers.keys() - {"floor"} for row in rows if row.workload in TARGETS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the incerta-bench program")
    parser.add_argument("pattern", help="a regular expression that picks workloads")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--seconds", type=int, default=3600, help="stop the peers by then, and print what there is")
    args = parser.parse_args()
    deadline = time.monotonic() + args.seconds

    os.environ.setdefault("INCERTA_BENCH_FUZZY", str(Path(__file__).parents[1] / "examples/fan.fll"))
    with tempfile.TemporaryDirectory() as graphs:
        os.environ["INCERTA_BENCH_DATA"] = graphs
        rows = time_incerta(args.bench, args.pattern)
        rows += [time_file(args.bench.with_name("incerta"), graph) for graph in Path(graphs).glob("*.mtx")]
        if any(row.workload.startswith("loo/cpu/") for row in rows):
            rows.append(time_comparison(args.bench.with_name("incerta"), Path(graphs)))
        complete = bool(rows) and (args.no_peers or time_peers(rows, max(1, int(deadline - time.monotonic()))))
    print("| Workload | incerta | Fastest peer | Ratio | Target | Notes |\n|---|---|---|---|---|---|")
    print("\n".join(map(table_line, rows)))
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
