"""Shows how far a long call has come."""

import sys
from collections.abc import Callable

import numpy as np

Progress = bool | Callable[[float], object] | None

# The library reports ten times a second.
REPORTS_BEFORE_SHOWING = 10


class Reporter:
    """Passes the share that is done to a user's function, or else keeps one line of standard error up to date."""

    __slots__ = ("activity", "progress", "reports", "width")

    def __init__(self, activity: str, progress: Progress) -> None:
        self.activity = activity
        self.progress = progress
        self.reports = 0
        self.width = 0

    def __call__(self, share: float) -> bool:
        if callable(self.progress):
            answer = self.progress(share)
            return answer is not False and answer is not np.False_
        self.reports += 1
        if self.progress or (self.progress is None and self.reports >= REPORTS_BEFORE_SHOWING and is_watched()):
            line = f"{self.activity}: {share:4.0%}"
            self.width = len(line)
            print("\r" + line, end="", file=sys.stderr, flush=True)
        return True

    def close(self) -> None:
        if self.width:
            print("\r" + " " * self.width + "\r", end="", file=sys.stderr, flush=True)


def is_watched() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
