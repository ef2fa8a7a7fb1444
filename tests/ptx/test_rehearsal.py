"""Rehearses scripts/gpu-check on the interpreter, from its bundle. INCERTA_BUILD names a finished build."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["INCERTA_BUILD"])

# In front of the benchmarks: two more workloads, which come before the others of their family.
FAULTY_BENCH = """#!/bin/bash
case $* in
*list_tests*)
  [[ $* =~ =/cuda/|crashes ]] && echo entropy/cuda/crashes/real_time
  [[ $* =~ =/cuda/|hangs ]] && echo entropy/cuda/hangs/real_time ;;
*crashes*) echo "an illegal memory access" >&2 && kill -SEGV $$ ;;
*hangs*) sleep 600 & echo $! >"$HUNG" && wait ;;
esac
exec "$0.real" "$@"
"""
# In place of compute-sanitizer and ncu: runs the program that follows their options. It profiles nothing in EM.
TOOL = """#!/bin/bash
while [[ $1 == --* ]]; do shift 2; done
[[ $0 != */ncu || ! $* =~ em/cuda ]] || exit 0
echo "Section: GPU Speed Of Light Throughput"
exec "$@"
"""


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    if BUILD != SOURCE / "build/release":
        pytest.skip("the script packs the release preset")
    folder = tmp_path_factory.mktemp("bundle")
    subprocess.run([SOURCE / "scripts/gpu-check", "--rehearse", "--bundle", folder / "bundle.tar.xz"], check=True)
    assert (folder / "bundle.tar.xz").stat().st_size < 40 << 20
    subprocess.run(["tar", "-xf", "bundle.tar.xz"], cwd=folder, check=True)
    bench = folder / "incerta/bin/incerta-bench-ptx"
    bench.rename(f"{bench}.real")
    write_script(bench, FAULTY_BENCH)
    (folder / "tools").mkdir()
    for tool in ("compute-sanitizer", "ncu"):
        write_script(folder / "tools" / tool, TOOL)
    return folder


def start(unpacked, results, *words, **variables):
    path = f"{unpacked / 'tools'}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    return subprocess.Popen(
        [unpacked / "incerta/scripts/gpu-check", "--rehearse", results, *words],
        env=os.environ | {"PATH": path, "HUNG": str(results.with_name("hung"))} | variables,
        stdout=subprocess.DEVNULL,
    )


def verdicts(results):
    return dict(re.findall(r"^### (.*?): (passed|FAILED \(.*\)|not run)", results.read_text(), re.M))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    status = Path(f"/proc/{process}/status")
    return not status.exists() or "zombie" in status.read_text()


def test_a_crash_and_a_hang_lose_only_their_own_steps(unpacked, tmp_path):
    results = tmp_path / "results.md"
    picked = "^(device/cuda/copy|.*crashes|.*hangs|.*8x1x10|ncu (run_machine|expect_part).*|.*cuda/graph-67 .*)$"
    assert start(unpacked, results, "--stage", "2", "--only", picked, "--limit", "15").wait() == 1
    assert verdicts(results) == {
        "device/cuda/copy": "passed",
        "entropy/cuda/crashes": "FAILED (exit status 1)",
        "entropy/cuda/hangs": "FAILED (exit status 1)",
        "awkward/cuda/entropy-8x1x10": "passed",
        "ncu run_machine_kernel in fuzzy/cuda/fan": "passed",
        "ncu expect_part in em/cuda/diagonal": "FAILED (it printed no Speed Of Light)",
        "crossover/cuda/graph-67 and crossover/cpu/graph-67": "passed",
    }
    text = results.read_text()
    assert "stopped at its limit of 12 s" in text
    assert "Segmentation fault" in text and "an illegal memory access" in text
    assert "| `device/cuda/copy` | | | | ran on the PTX interpreter" in text
    assert has_ended((tmp_path / "hung").read_text().strip())


def test_results_are_kept_when_the_check_itself_is_ended(unpacked, tmp_path):
    results, hung = tmp_path / "results.md", tmp_path / "hung"
    check = start(unpacked, results, "--stage", "benchmarks", "--only", "^(device/cuda/copy|.*hangs|.*8x1x10)$")
    wait_until(lambda: hung.exists() and hung.read_text())
    check.terminate()
    assert check.wait() != 0
    assert verdicts(results)["device/cuda/copy"] == "passed"
    wait_until(lambda: has_ended(hung.read_text().strip()))


def test_stages_add_to_one_file_and_claim_only_what_they_ran(unpacked, tmp_path):
    results = tmp_path / "results.md"
    assert (
        start(unpacked, results, "--stage", "tests", "--only", "initcheck|OwnStream|On/Pareto|test_rules").wait() == 0
    )
    assert start(unpacked, results, "--stage", "tests", "--only", "with torch").wait() == 3
    assert start(unpacked, results, "--stage", "peers", "--only", "onemax").wait() == 3
    assert verdicts(results) == {
        "compute-sanitizer initcheck": "passed",
        "Tests OwnStream": "passed",
        "Tests On/Pareto": "passed",
        "Command line test_rules": "passed",
        "Python with torch": "not run",
        "Peers of generation/cuda/onemax": "not run",
    }
    assert "PASSED  ] 0 tests" not in results.read_text()
    assert start(unpacked, results, CUDA_VISIBLE_DEVICES="").wait() == 3
    assert verdicts(results)["The check"] == "not run"


def test_a_peer_that_hangs_loses_no_time_that_came_before_it(tmp_path):
    shutil.copytree(SOURCE / "bench", tmp_path / "bench", ignore=shutil.ignore_patterns("*.c*", "*.hpp"))
    (tmp_path / "bench/peers/run.py").write_text(
        """import time\nprint('{"peer": "first", "seconds": 0.004}', flush=True)\ntime.sleep(600)"""
    )
    timing = {"run_type": "iteration", "run_name": "entropy/cuda/1x1x1", "real_time": 2}
    answers = f"[[ $1 =~ list ]] && echo entropy/cuda/1x1x1 || echo '{json.dumps({'benchmarks': [timing]})}'"
    write_script(tmp_path / "timer", f"#!/bin/bash\n{answers}\n")
    words = [sys.executable, tmp_path / "bench/compare.py", tmp_path / "timer", "entropy", "--seconds=3"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 1 and "stopped at its limit" in done.stderr
    assert "| `entropy/cuda/1x1x1` | 2 ms | first, 4 ms | 2.0x |" in done.stdout


def test_each_kernel_that_ncu_is_to_profile_exists():
    kernels = re.findall(r'^    \(r".*", "(\w+)"\),$', (SOURCE / "bench/gpu_check.py").read_text(), re.M)
    programs = (BUILD / "bin/incerta-bench").read_bytes()
    assert len(kernels) == 12
    assert [kernel for kernel in kernels if f"{len(kernel)}{kernel}".encode() not in programs] == []
