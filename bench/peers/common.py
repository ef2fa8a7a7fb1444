"""Timing and checking, alike for every peer."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def best_seconds(call: Callable[[], object], budget: float = 1.5) -> float:
    """The best of at least three runs, after one that may compile. `call` must wait for its work."""
    call()
    times: list[float] = []
    while len(times) < 3 or (sum(times) < budget and len(times) < 30):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def report(workload: str, peer: str, seconds: float) -> None:
    print(json.dumps({"workload": workload, "peer": peer, "seconds": seconds}), flush=True)


def agrees(peer: str, got: Any, want: Any, relative: float = 1e-3) -> bool:
    """A peer with a wrong answer is left out, and named."""
    right = bool(np.allclose(np.asarray(got), np.asarray(want), rtol=relative, atol=0))
    if not right:
        print(f"{peer} is left out: it gave {got}, not {want}", file=sys.stderr)
    return right


def shape_of(workload: str) -> list[int]:
    """entropy/cpu/32x4096x1000-deferred gives [32, 4096, 1000]."""
    return [int(extent) for extent in workload.split("/")[2].split("-")[0].split("x")]


def device_of(workload: str) -> str:
    return workload.split("/")[1]
