"""Times every detector through the library, Python and the command line on many shapes of table."""

import argparse
import os
import re
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

import fusionrp
import isogrove as package
from ours import Isogrove, Matrix
from peers import SEEDS
from rivals import MODULES, Rival, rivals
from shapes import SHAPES, Shape, normal
from tables import machine, markdown
from timing import HERE, PILOT_ROWS, spell

THREADS = os.cpu_count() or 1
ESTIMATORS = {kind._name: kind for kind in package.Detector.__subclasses__()}
FORESTS = ["iforest", "extended"]
GOAL = 2


def seconds(job: Callable[[], Any]) -> float:
    """The median over half a second, or the one run of a longer job."""
    return median(spell(job, 0.5))


@cache
def start_up(peer: str) -> float:
    script = f"import polars, {MODULES[peer]}"
    return min(seconds(partial(subprocess.check_call, [sys.executable, "-c", script])) for _ in range(2))


def cases(shape: Shape, shrink: int) -> Iterator[tuple[str, Matrix]]:
    """The detectors that the shape is a test of, each with rows that it takes."""
    rows = shape.matrix(shrink)
    yield from ((forest, rows) for forest in FORESTS)
    if shape.is_of_forests:
        return
    yield from [("ensemble", rows), ("hbos", rows)]
    if shape.columns == Shape.columns and not shape.categories:
        yield "copula", np.column_stack([rows[:, 0], rows[:, 0] + rows[:, 1]])
        if shape.draw is normal:
            yield "fusionrp", fusionrp.sample(len(rows))


@dataclass(frozen=True)
class Cell:
    isogrove: Isogrove
    folder: Path
    shape: Shape
    detector: str
    rows: Matrix

    @property
    def settings(self) -> dict[str, int]:
        return {"trees": self.shape.trees, "sample": self.shape.sample} if self.shape.is_of_forests else {}

    def frame(self) -> pl.DataFrame:
        frame, row = pl.DataFrame(self.rows, orient="row"), pl.int_range(pl.len())
        if self.detector == "fusionrp":
            frame = frame.cast(pl.Int64)
        if self.shape.has_text:
            frame = frame.with_columns(note=pl.format('Order {}, "urgent"\nsecond line', row))
        if self.shape.categories:
            frame = frame.with_columns(kind=pl.format("kind {}", row % self.kinds()))
        return frame

    def kinds(self) -> int:
        return max(1, self.shape.categories * len(self.rows) // self.shape.rows)

    def best_rival(self) -> tuple[Rival, float]:
        """A pilot on the first rows picks the peer and its form. Converting the rows is not timed."""
        parts = [self.rows[kind :: self.kinds()] for kind in range(self.kinds())]
        pilot = parts[0][: PILOT_ROWS * Shape.columns // self.shape.columns * 2]
        found = rivals(self.detector, self.shape, THREADS)
        best = min(found, key=lambda rival: min(spell(partial(rival.run, rival.convert(pilot)), 0.05)))
        converted = [best.convert(part) for part in parts]
        return best, seconds(lambda: [best.run(part) for part in converted])

    def library(self) -> float:
        np.save(table := self.folder / "rows.npy", self.rows)
        return sum(self.isogrove.library(table, self.detector, THREADS, **self.settings).values())

    def python(self) -> float:
        names = {"trees": "n_estimators", "sample": "max_samples"}
        estimator = ESTIMATORS[self.detector](n_jobs=THREADS, **{names[k]: v for k, v in self.settings.items()})

        def job() -> None:
            estimator.random_state = next(SEEDS)
            estimator.fit(self.rows).score_samples(self.rows)

        return seconds(job)

    def files(self) -> tuple[float, float]:
        """The seconds of our whole process, and those that polars takes to read, rank and write."""
        table, output = self.folder / "rows.csv", self.folder / "ranked.csv"
        self.frame().write_csv(table, float_precision=6)
        options = self.settings | ({"category": "kind"} if self.shape.categories else {})
        ours = seconds(partial(self.isogrove.run, input=table, output=output, detector=self.detector, **options))
        scores = pl.DataFrame({"AnomalyScore": np.random.default_rng(0).random(len(self.rows))}).with_row_index()

        def around_the_peer() -> None:
            pl.read_csv(table)
            scores.sort("AnomalyScore", descending=True).write_csv(output, float_precision=6)

        return ours, seconds(around_the_peer)

    def line(self) -> list[str]:
        rival, theirs = self.best_rival()
        is_matrix = not (self.shape.has_text or self.shape.categories)
        in_memory = [beside(way(), theirs) if is_matrix else "" for way in [self.library, self.python]]
        ours, around = self.files()
        whole = beside(ours, start_up(rival.name) + around + theirs)
        return [self.shape.name, f"`{self.detector}`", rival.name, milliseconds(theirs), *in_memory, whole]


def milliseconds(time: float) -> str:
    return f"{time * 1e3:,.0f}" if time >= 0.1 else f"{time * 1e3:.3g}"


def beside(ours: float, theirs: float) -> str:
    text = f"{milliseconds(ours)} ({theirs / ours:.1f}x)"
    return text if theirs >= GOAL * ours else f"**{text}**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--only", default="", help="time again just the lines whose 'SHAPE DETECTOR' has this regex")
    parser.add_argument("--shrink", type=int, default=1, help="divide the rows by this, for a quick trial")
    parser.add_argument("--output", type=Path, default=HERE / "sweep.md")
    args = parser.parse_args()
    # The peers warn of tables smaller than their sample.
    warnings.simplefilter("ignore", UserWarning)
    isogrove = Isogrove(args.binary)
    earlier = args.output.read_text().splitlines() if args.only and args.output.exists() else []
    lines = {tuple(cells[:2]): cells for cells in (line[2:-2].split(" | ") for line in earlier if " | `" in line)}
    with TemporaryDirectory() as folder:
        for shape in SHAPES:
            if not any(re.search(args.only, f"{shape.name} {detector}") for detector in ESTIMATORS):
                continue
            for detector, rows in cases(shape, args.shrink):
                if re.search(args.only, f"{shape.name} {detector}"):
                    cells = Cell(isogrove, Path(folder), shape, detector, rows).line()
                    lines[tuple(cells[:2])] = cells
                    print(*cells, sep=" | ", file=sys.stderr)
    header = ["Table", "Detector", "Best peer", "Its time", "Library", "Python", "Command line"]
    sections = [
        "# Every detector, interface and shape",
        "Written by `benchmark/peers/run.sh sweep`; [README.md](README.md#the-sweep) has the method.",
        machine(isogrove),
        f"Milliseconds to fit and score on {THREADS} threads, and the lead over the peer. Bold is under {GOAL}x.",
        markdown(header, lines.values()),
    ]
    args.output.write_text("\n\n".join(sections) + "\n")


if __name__ == "__main__":
    main()
