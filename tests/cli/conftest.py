import csv
import json
import os
import subprocess

import numpy as np
import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "computes: checks numbers, and so is worth running on each back end")
    config.addinivalue_line("markers", "slow: takes minutes under the sanitizers or on the PTX interpreter")


def pytest_runtest_setup(item):
    is_slowed = "INCERTA_SANITIZED" in os.environ or os.environ["INCERTA"].endswith("-ptx")
    if is_slowed and item.get_closest_marker("slow"):
        pytest.skip("it would take minutes")


class Incerta:
    """The command under test. INCERTA names it, and INCERTA_BACKEND the back end."""

    backend = os.environ.get("INCERTA_BACKEND", "cpu")

    def command(self, *words):
        return [os.environ["INCERTA"], *map(str, words)]

    def run(self, *words, **options):
        options.setdefault("stdout", subprocess.PIPE)
        return subprocess.run(self.command(*words), stderr=subprocess.PIPE, text=True, check=False, **options)

    def table(self, *words):
        """The summary and the table of a run that must succeed."""
        done = self.run(*words, "--backend", self.backend, "--json", "-o", "out.csv")
        assert done.returncode == 0, done.stderr
        summary = json.loads(done.stdout)
        assert summary["backend"] == self.backend
        return summary, np.atleast_1d(np.genfromtxt("out.csv", delimiter=",", names=True))

    def rows(self, *words, **options):
        """The same, with the table as a list of rows of text, below its header."""
        done = self.run(*words, "--backend", self.backend, "--json", "-o", "out.csv", **options)
        assert done.returncode == 0, done.stderr
        with open("out.csv", newline="", encoding="utf-8") as file:
            return json.loads(done.stdout), list(csv.reader(file))[1:]

    def refusal(self, *words, **options):
        """The message of a run that must fail and leave no file behind."""
        before = sorted(os.listdir())
        done = self.run(*words, "--backend", self.backend, "-o", "refused.csv", **options)
        assert (done.returncode, done.stdout, sorted(os.listdir())) == (1, "", before), done.stderr
        return done.stderr


@pytest.fixture
def incerta(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Incerta()
