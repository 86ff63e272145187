"""HBOS beside PyOD's, with 20 bins a column."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pyod.models.hbos import HBOS

from ours import Isogrove, write_csv
from timing import Samples, race_whole

BINS = 20


def races(
    isogrove: Isogrove, folder: Path, threads: list[int], rounds: int, shrink: int
) -> Iterator[tuple[list[str], Samples]]:
    """Each case and its times. PyOD has one thread, and its `fit` also scores the rows."""
    rows = np.random.default_rng(0).normal(size=(1_000_000 // shrink, 10))
    table = write_csv(rows, folder / "rows.csv")
    peers = {"PyOD": [partial(HBOS(n_bins=BINS).fit, layout) for layout in (rows, np.asfortranarray(rows))]}
    for workers in threads:
        ours = partial(isogrove.summary, table, detector="hbos", bins=BINS, workers=workers)
        yield [f"normal, {len(rows):,} × {rows.shape[1]}", str(workers)], race_whole(ours, peers, rounds)
