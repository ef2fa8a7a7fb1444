"""These tests run on the installed package. scripts/test python builds and installs it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def examples():
    return Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def command():
    """Runs the command that the package installed."""

    def run(*words):
        done = subprocess.run([Path(sys.executable).with_name("incerta"), *words], capture_output=True, text=True)
        assert done.returncode in (0, 3), done.stderr
        return done.stdout

    return run


@pytest.fixture
def python():
    """Runs a program in a process of its own, and gives its output."""

    def run(source, **variables):
        Path("program.py").write_text(source)
        words = [sys.executable, "program.py"]
        done = subprocess.run(words, capture_output=True, text=True, timeout=120, env=os.environ | variables)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
