"""The Python package beside the Rust library and coniferest, in this process."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import isogrove as package
import peers
from ours import Isogrove, Matrix
from tables import Line, medians
from timing import OURS, Samples, alternate, spell


def fit(rows: Matrix, threads: int) -> Any:
    return package.IsolationForest(n_jobs=threads, random_state=next(peers.SEEDS)).fit(rows)


def beside_library(isogrove: Isogrove, folder: Path, threads: list[int], rounds: int, shrink: int) -> list[list[str]]:
    """Both sides score with a fresh forest, so both compile its trees."""
    lines = []
    for count, columns in [(1_000_000, 10), (200_000, 100)]:
        rows = np.random.default_rng(0).normal(size=(count // shrink, columns))
        np.save(table := folder / "rows.npy", rows)
        for workers in threads:
            times: Samples = {"library": [], "Python": []}
            for _ in range(rounds):
                times["library"].append(isogrove.library(table, "iforest", workers)["score"])
                forests = [fit(rows, workers) for _ in range(5)]
                times["Python"].append(median(spell(partial(f.score_samples, rows), 0)[0] for f in forests))
            library, python = medians(times, 1e-3).values()
            figures = [f"{library:.1f}", f"{python:.1f}", f"{python / library - 1:+.0%}"]
            lines.append([f"normal, {len(rows):,} × {columns}", str(workers), *figures])
    return lines


def small_calls(threads: list[int], rounds: int) -> Iterator[Line]:
    rows = np.random.default_rng(1).normal(size=(1000, 10))

    def whole(fit: Callable[[Any], Any], rows: Any) -> Any:
        return fit(rows).score_samples(rows)

    for workers in threads:
        forms = [variant for variant in peers.libraries(workers) if variant.peer == "coniferest"]
        jobs = {
            OURS: [partial(whole, partial(fit, threads=workers), rows)],
            "coniferest": [partial(whole, form.fit, form.convert(rows)) for form in forms],
        }
        yield Line(["`fit` and `score_samples`, 1,000 × 10", str(workers)], medians(alternate(jobs, rounds), 1e-6))
        jobs = {
            OURS: [partial(fit(rows, workers).score_samples, rows[:1])],
            "coniferest": [
                partial(form.fit(form.convert(rows)).score_samples, form.convert(rows[:1])) for form in forms
            ],
        }
        yield Line(["`score_samples`, one row", str(workers)], medians(alternate(jobs, rounds), 1e-6))
