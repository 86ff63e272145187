import os
import subprocess

import numpy as np
import pytest


@pytest.fixture
def rows():
    rows = np.random.default_rng(0).normal(size=(3000, 5))
    rows[:30] += 6
    return rows


@pytest.fixture
def command(tmp_path):
    """Runs the program that ISOGROVE names, or the installed one, in the test's folder."""

    def run(line):
        words = [os.environ.get("ISOGROVE", "isogrove"), *line.split()]
        return subprocess.run(words, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    return run
