"""The stages of scripts/gpu-check, which documents the options."""

import argparse
import datetime
import importlib.util
import itertools
import os
import re
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from compare import HEADER, MAIN_WORKLOADS, list_workloads
from processes import run_limited, stop_all

ROOT = Path(__file__).resolve().parents[1]
TEST_VARIABLES = {"RC_PARAMS": "seed=1 max_success=25 noshrink=1", "OMP_WAIT_POLICY": "passive"}
GRACE_SECONDS = 3
MAIN_FAMILIES = ("entropy", "variance", "predict", "pagerank", "generation")
# A pattern for a workload, and the kernel in it that ncu profiles.
HOT_KERNELS = [
    (r"entropy/cuda/\d+x\d+x1000$", "split_entropy"),
    (r"entropy/cuda/\d+x\d+x10$", "split_entropy"),
    (r"awkward/cuda/entropy-.*x50000$", "split_entropy"),
    (r"variance/cuda/", "variance_of_points"),
    (r"predict/cuda/\d+x\d+$", "shallow_network"),
    (r"predict/cuda/.*-deep", "narrow_network"),
    (r"pagerank/cuda/rmat", "pull"),
    (r"generation/cuda/onemax", "breed_children"),
    (r"generation/cuda/rastrigin", "score_staged"),
    (r"training/cuda/", "density_stages"),
    (r"em/cuda/", "expect_part"),
    (r"fuzzy/cuda/", "run_machine_kernel"),
]


@dataclass
class Step:
    title: str
    words: list[object]
    limit: float
    variables: dict[str, str] = field(default_factory=dict)
    lacks: str | None = None
    """What the machine lacks for it."""
    gives_rows: bool = False
    """It runs compare.py, which is told the limit so that it can still print the times that it has."""
    proof: str | None = None
    """Output that shows success, for a program whose exit status does not."""


class Results:
    """A Markdown file that is whole after each step."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.failed: list[str] = []
        self.not_run: list[str] = []
        self.passed = 0
        self.lock = threading.Lock()

    def write(self, text: str) -> None:
        with self.lock, self.path.open("a", encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
            print(text, flush=True)

    def skip(self, title: str, reason: str) -> None:
        self.not_run.append(title)
        self.write(f"\n### {title}: not run, because {reason}")


class Check:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.results = Results(args.results)
        suffix = "-ptx" if args.rehearse else ""
        self.command, self.bench, self.tests = (
            args.bin / f"incerta{part}{suffix}" for part in ("", "-bench", "-tests")
        )
        self.deadline = float("inf")

    def run_step(self, step: Step) -> None:
        if not re.search(self.args.only, step.title):
            return
        left = self.deadline - time.monotonic()
        if step.lacks or left < 2 * GRACE_SECONDS:
            self.results.skip(step.title, step.lacks or "the stage's time was spent")
            return
        own_limit = self.args.limit or step.limit
        limit = min(own_limit, left)
        words = [*step.words, f"--seconds={limit - GRACE_SECONDS}"] if step.gives_rows else step.words
        outcome = run_limited(words, limit, step.variables)
        if step.proof:
            outcome.failure = None if step.proof in outcome.output else outcome.failure or f"it printed no {step.proof}"
        lines = outcome.output.splitlines()[-80:]
        text = "\n".join([HEADER, *lines] if step.gives_rows else ["~~~", *lines, "~~~"]) if lines else ""
        if not outcome.failure:
            self.results.passed += 1
            verdict = "passed"
        elif limit < own_limit and outcome.seconds >= limit - GRACE_SECONDS:
            self.results.not_run.append(step.title)
            verdict = "not run to its end, because the stage's time was spent"
        else:
            self.results.failed.append(step.title)
            verdict = f"FAILED ({outcome.failure})"
            text += "\n\n~~~\n" + "\n".join(outcome.errors.splitlines()[-40:]) + "\n~~~"
        self.results.write(f"\n### {step.title}: {verdict} in {outcome.seconds:.0f} s\n\n{text.strip()}")

    def run_stage(self, name: str, seconds: int, steps: Callable[[], Iterator[Step]], at_once: int = 1) -> None:
        self.results.write(f"\n## {name}")
        self.deadline = time.monotonic() + seconds
        try:
            listed = list(steps())
        except RuntimeError as error:
            self.results.failed.append(name)
            self.results.write(f"\n### Listing the steps: FAILED ({error})")
            return
        with ThreadPoolExecutor(at_once) as pool:
            try:
                list(pool.map(self.run_step, listed))
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                stop_all()

    def cuda_suites(self) -> list[str]:
        listing = run_limited([self.tests, "--gtest_list_tests", "--gtest_filter=*/cuda:OwnStream.*:Cuda*"], 30)
        if listing.failure:
            raise RuntimeError(f"{self.tests.name}: {listing.failure}")
        return re.findall(r"^([\w/]+)\.$", listing.output, re.MULTILINE)

    def test_steps(self) -> Iterator[Step]:
        short_list = (ROOT / "tests/ptx/short-list.txt").read_text().splitlines()
        picked = ":".join(line for line in short_list if not line.startswith("#"))
        for tool in ("racecheck", "memcheck", "initcheck", "synccheck"):
            words = ["compute-sanitizer", "--tool", tool, "--error-exitcode", 1, "--print-limit", 10]
            yield Step(
                f"compute-sanitizer {tool}",
                [*words, self.tests, "--gtest_brief=1", f"--gtest_filter={picked}"],
                280,
                TEST_VARIABLES | {"INCERTA_TEST_BRIEF": "1"},
                lacking_program("compute-sanitizer"),
            )
        for suite in self.cuda_suites():
            pattern = f"{suite}.*/cuda" if "/" in suite else f"{suite}.*"
            yield Step(
                f"Tests {suite}", [self.tests, "--gtest_brief=1", f"--gtest_filter={pattern}"], 200, TEST_VARIABLES
            )
        for file in sorted((ROOT / "tests/cli").glob("test_*.py")):
            if "mark.computes" not in file.read_text():
                continue
            yield Step(
                f"Command line {file.stem}",
                [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "computes", file],
                200,
                TEST_VARIABLES | {"INCERTA": str(self.command), "INCERTA_BACKEND": "cuda"},
                lacking_modules("numpy", "pytest"),
            )
        package = self.args.bin.parent / "package"
        for framework in ("torch", "jax") if lacking_modules("cupy") else ("torch", "jax", "cupy"):
            yield Step(
                f"Python with {framework}",
                [
                    sys.executable,
                    "-B",
                    "-m",
                    "pytest",
                    "-q",
                    "-p",
                    "no:cacheprovider",
                    ROOT / "tests/python/test_devices.py",
                ],
                200,
                # JAX would otherwise take most of the memory from the steps beside it.
                {
                    "PYTHONPATH": str(package),
                    "INCERTA_ARRAYS": f"{framework}:cuda",
                    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
                },
                lacking_modules(framework, "pytest", "sklearn") if package.is_dir() else "the package was not built",
            )

    def timing_step(self, workloads: list[str], limit: int, *flags: str, lacks: str | None = None) -> Step:
        pattern = "^(" + "|".join(workloads) + ")/"
        words = [sys.executable, "-B", ROOT / "bench/compare.py", self.bench, pattern, "--no-header", *flags]
        return Step(" and ".join(workloads), words, limit, lacks=lacks, gives_rows=True)

    def benchmark_steps(self) -> Iterator[Step]:
        """The most useful come first, in case the stage's time runs out."""
        workloads = sorted(list_workloads(self.bench, "/cuda/"), key=priority)
        yield Step("Demo", [self.args.bin / "incerta-example-demo"], 30)
        yield Step("Start-up of CUDA", [self.command, "info", "--backend", "cuda", "--json"], 30)
        for workload in workloads:
            if family_of(workload) == "nuts":
                yield self.timing_step([workload], 100, "--no-peers", "--runs=1")
            elif family_of(workload) != "crossover":
                yield self.timing_step([workload], 90, "--no-peers")
        for pattern, kernel in HOT_KERNELS:
            workload = next(name for name in workloads if re.match(pattern, name))
            words = ["ncu", "--kernel-name", kernel, "--launch-count", 1, "--kill", "yes", "--section", "SpeedOfLight"]
            words += ["--section", "Occupancy", self.bench, f"--benchmark_filter=^{workload}/"]
            yield Step(f"ncu {kernel} in {workload}", words, 30, lacks=lacking_program("ncu"), proof="Speed Of Light")
        # The smallest of each kind, and then the next size of each.
        by_kind = itertools.groupby((name for name in workloads if family_of(name) == "crossover"), kind_of_job)
        for workload in itertools.chain(*zip(*(list(sizes) for _, sizes in by_kind))):
            yield self.timing_step([workload, workload.replace("/cuda/", "/cpu/")], 40, "--no-peers", "--runs=1")

    def peer_steps(self) -> Iterator[Step]:
        lacks = "the peers need a GPU" if self.args.rehearse else lacking_modules("torch", "jax")
        for workload in sorted(
            list_workloads(self.bench, "/cuda/"), key=lambda name: (priority(name), name not in MAIN_WORKLOADS)
        ):
            if family_of(workload) == "nuts":
                step = self.timing_step([workload], 200, "--runs=1", lacks=lacks or lacking_modules("numpyro"))
            elif family_of(workload) in MAIN_FAMILIES:
                step = self.timing_step([workload], 120, lacks=lacks)
            else:
                continue
            step.title = f"Peers of {workload}"
            yield step

    def run(self) -> int:
        self.results.write(f"# incerta gpu-check, {datetime.date.today()}")
        if self.args.rehearse:
            self.results.write("\nA rehearsal on the PTX interpreter. No time here says anything of a GPU.")
        machine = run_limited([self.command, "info", "--backend", "cuda"], 60)
        if machine.failure:
            self.results.skip("The check", f"CUDA cannot be used: {machine.errors.strip() or machine.failure}")
            return 3
        self.results.write(f"\n~~~\n{machine.output}~~~")
        if self.args.stage in ("all", "tests", "1"):
            self.run_stage("Tests", 300, self.test_steps, at_once=min(12, len(os.sched_getaffinity(0))))
        if self.args.stage in ("all", "benchmarks", "2"):
            self.run_stage("Benchmarks", 480, self.benchmark_steps)
        if self.args.stage in ("all", "peers", "3"):
            self.run_stage("Peers", 480, self.peer_steps)
        results = self.results
        results.write(f"\n## {results.passed} passed, {len(results.failed)} failed, {len(results.not_run)} not run\n")
        for title in results.failed:
            results.write(f"- Failed: {title}")
        return 1 if results.failed else 3 if results.not_run or results.passed == 0 else 0


def family_of(workload: str) -> str:
    return workload.split("/")[0]


def kind_of_job(crossover: str) -> str:
    return crossover.rpartition("-")[0]


def priority(workload: str) -> tuple[bool, bool, bool]:
    family = family_of(workload)
    return family != "device", family not in MAIN_FAMILIES, family != "nuts"


def lacking_program(name: str) -> str | None:
    return None if shutil.which(name) else f"{name} is not installed"


def lacking_modules(*names: str) -> str | None:
    return next((f"python3 lacks {name}" for name in names if importlib.util.find_spec(name) is None), None)


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-check", usage="see scripts/gpu-check --help")
    parser.add_argument("bin", type=lambda folder: Path(folder).absolute())
    parser.add_argument("results", type=Path, nargs="?", default=Path("gpu-check.md"))
    parser.add_argument("--stage", default="all", choices=["all", "tests", "benchmarks", "peers", "1", "2", "3"])
    parser.add_argument("--only", type=re.compile, default="")
    parser.add_argument("--limit", type=float)
    parser.add_argument("--rehearse", action="store_true")
    os.environ["PATH"] += os.pathsep + os.path.join(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # So that the running steps are ended.
    return Check(parser.parse_intermixed_args()).run()


if __name__ == "__main__":
    sys.exit(main())
