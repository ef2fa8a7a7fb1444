"""Starts the `incerta` command. It is outside the package, so that it need not wait for NumPy to load."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these signals, and a program that it starts would too.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "incerta", "lib", "incerta"), ["incerta", *sys.argv[1:]])
