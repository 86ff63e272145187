"""The tables of the sweep."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ours import Matrix
from peers import SAMPLE, TREES

Draw = Callable[[np.random.Generator, tuple[int, int]], Matrix]


def normal(random: np.random.Generator, size: tuple[int, int]) -> Matrix:
    return random.normal(size=size)


def heavy_tails(random: np.random.Generator, size: tuple[int, int]) -> Matrix:
    return random.standard_cauchy(size)


def levels(count: int, random: np.random.Generator, size: tuple[int, int]) -> Matrix:
    return random.integers(count, size=size).astype(np.float64)


def in_order(random: np.random.Generator, size: tuple[int, int]) -> Matrix:
    rows = normal(random, size)
    return rows[rows[:, 0].argsort()]


def duplicates(random: np.random.Generator, size: tuple[int, int]) -> Matrix:
    return random.choice(normal(random, (100, size[1])), size[0])


@dataclass(frozen=True)
class Shape:
    name: str
    rows: int = 200_000
    columns: int = 10
    draw: Draw = normal
    trees: int = TREES
    sample: int = SAMPLE
    # What only a file can hold, and so only the command line meets.
    has_text: bool = False
    categories: int = 0

    @property
    def is_of_forests(self) -> bool:
        return (self.trees, self.sample) != (TREES, SAMPLE)

    def matrix(self, shrink: int) -> Matrix:
        return self.draw(np.random.default_rng(2), (max(100, self.rows // shrink), self.columns))


SHAPES = [
    Shape("100 rows", rows=100),
    Shape("10,000 rows", rows=10_000),
    Shape("10M rows", rows=10_000_000),
    Shape("1,000 columns", rows=10_000, columns=1000),
    Shape("heavy tails", draw=heavy_tails),
    Shape("binary", draw=partial(levels, 2)),
    Shape("five levels", draw=partial(levels, 5)),
    Shape("sorted", draw=in_order),
    Shape("100 distinct rows", draw=duplicates),
    Shape("1,000 trees", rows=50_000, trees=1000),
    Shape("sample 4,096", rows=50_000, sample=4096),
    Shape("quoted text", has_text=True),
    Shape("1,000 categories", categories=1000),
]
