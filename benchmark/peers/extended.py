"""The extended forest beside isotree's, with every column in every split."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import isotree
import numpy as np

from ours import Isogrove, write_csv
from peers import SAMPLE, TREES, Variant, layouts
from timing import Times, race

SHAPES = [(50_000, 2), (50_000, 10), (10_000, 100)]


def variants(threads: int, trees: int = TREES, sample: int = SAMPLE) -> Iterator[Variant]:
    def fit(rows: Any) -> Any:
        forest = isotree.IsolationForest(
            ntrees=trees, sample_size=sample, ndim=rows.shape[1], missing_action="fail", nthreads=threads
        )
        return forest.fit(rows)

    for convert in layouts():
        yield Variant("isotree", convert, fit, lambda model, rows: model.predict(rows))


def races(
    isogrove: Isogrove, folder: Path, threads: list[int], rounds: int, shrink: int
) -> Iterator[tuple[list[str], int, Times]]:
    """Each case, its rows and its times. isotree has no correction, so it does the same work in both."""
    random = np.random.default_rng(0)
    for count, columns in SHAPES:
        rows = random.normal(size=(count // shrink, columns))
        table = write_csv(rows, folder / "rows.csv")
        for workers in threads:
            for nearest in ["false", "true"]:
                ours = partial(isogrove.summary, table, detector="extended", nearest=nearest, workers=workers)
                case = [f"normal, {len(rows):,} × {columns}", nearest, str(workers)]
                yield case, len(rows), race(ours, variants(workers), rows, rounds)
