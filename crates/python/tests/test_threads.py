"""Modes, threads, forks and Ctrl-C."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from isogrove import IsolationForest


@pytest.mark.parametrize("mode", ["sequential", "parallel", "bsp", "rayon", "workstealing"])
@pytest.mark.parametrize("n_jobs", [3, -1])
def test_every_mode_gives_the_same_bits(rows, mode, n_jobs):
    expected = IsolationForest(random_state=0).fit(rows).score_samples(rows)
    found = IsolationForest(random_state=0, mode=mode, n_jobs=n_jobs).fit(rows).score_samples(rows)
    assert np.array_equal(found, expected)


def test_threads_share_a_forest(rows):
    forest = IsolationForest(n_jobs=2).fit(rows)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(forest.score_samples, np.split(rows, 30)))
    assert np.array_equal(np.concatenate(parts), forest.score_samples(rows))


@pytest.mark.parametrize("mode", ["bsp", "rayon", "workstealing"])
def test_a_forked_child_starts_threads_of_its_own(rows, mode):
    forest = IsolationForest(n_jobs=2, mode=mode).fit(rows)
    expected = forest.score_samples(rows)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(forest.score_samples(rows), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_other_threads_run_during_an_endless_call_and_ctrl_c_stops_it(n_jobs):
    script = f"""
import threading, numpy as np, isogrove
rows = np.random.default_rng(0).normal(size=(1000, 10))
forest = isogrove.IsolationForest(n_estimators=20_000, n_jobs={n_jobs}).fit(rows)
expected = forest.score_samples(rows)
threading.Timer(0.5, print, ["running"], {{"flush": True}}).start()
try:
    forest.score_samples(np.broadcast_to(rows[0], (100_000_000, 10)))
except KeyboardInterrupt:
    print("stopped", (forest.score_samples(rows) == expected).all())
"""
    with subprocess.Popen(
        ["timeout", "--foreground", "60", sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout.readline() == "running\n"
        child.send_signal(signal.SIGINT)
        assert child.stdout.read() == "stopped True\n"
