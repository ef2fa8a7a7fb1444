"""fuzzylite, on a system that INCERTA_BENCH_FUZZY names."""

import os
import subprocess
import tempfile
from pathlib import Path

from common import device_of, report


def fuzzy(workload: str) -> None:
    if device_of(workload) != "cpu":
        return
    systems = {Path(path).stem: path for path in os.environ["INCERTA_BENCH_FUZZY"].split(":")}
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "rows"), Path(__file__).with_name("fuzzylite_rows.cpp")
        subprocess.run(["g++", source, "-o", program, "-std=c++17", "-O3", "-march=native", "-lfuzzylite"], check=True)
        report(workload, "fuzzylite", float(subprocess.check_output([program, systems[workload.split("/")[2]]])))
