"""Runs a program under a time limit, so that a crash or a hang loses nothing else."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

running: set[Callable[[], None]] = set()
"""A way to end each program that is running."""


@dataclass
class Outcome:
    output: str
    errors: str
    seconds: float
    failure: str | None
    """Such as "exit status 1", or None if it succeeded."""


def run_limited(words: Sequence[object], limit: float, variables: Mapping[str, str] | None = None) -> Outcome:
    """Ends the program's children too, unless a caller further up leads the process group and will do so."""
    leads_group = "INCERTA_IN_LIMITED_GROUP" not in os.environ
    environment = {**os.environ, **(variables or {}), "INCERTA_IN_LIMITED_GROUP": "1"}
    start = time.perf_counter()
    # Files, unlike pipes, keep what was written when a child outlives the program.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                [str(word) for word in words],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env=environment,
                start_new_session=leads_group,
            )
        except OSError as error:
            return Outcome("", "", 0, str(error))

        def stop() -> None:
            with contextlib.suppress(ProcessLookupError):
                if leads_group:
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()

        running.add(stop)
        try:
            status = process.wait(max(limit, 0))
            failure = f"exit status {status}" if status > 0 else signal.strsignal(-status) if status < 0 else None
        except subprocess.TimeoutExpired:
            failure = f"stopped at its limit of {limit:.0f} s"
        finally:
            running.remove(stop)
            stop()
            # A process that is stuck in a GPU's driver may not end even so.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
        output.seek(0)
        errors.seek(0)
        texts = [file.read().decode(errors="replace") for file in (output, errors)]
    return Outcome(texts[0], texts[1], time.perf_counter() - start, failure)


def stop_all() -> None:
    """Ends the programs that other threads are waiting for."""
    for stop in list(running):
        stop()
