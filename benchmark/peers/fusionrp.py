"""FusionRP beside the same estimator and scores in vectorised SciPy."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import digamma, gammaln, ndtri, polygamma

from ours import Isogrove, Matrix, write_csv
from timing import Samples, race_whole


def sample(cells: int) -> Matrix:
    """That many distinct cells in 3-D, with heavy-tailed totals of 100 or more. Counts come last."""
    random = np.random.default_rng(0)
    totals = np.minimum(100 * (1 + random.pareto(1.1, 2 * cells)), 1e9).astype(np.int64)
    drawn = random.multinomial(totals, random.dirichlet([1, 0.5, 2], len(totals)))
    distinct, counts = np.unique(drawn, axis=0, return_counts=True)
    return random.permutation(np.column_stack([distinct, counts]))[:cells].astype(np.float64)


class Column:
    """Special functions are evaluated at `values`: for every cell, or once for each distinct value."""

    def __init__(self, values: Matrix, counts: Matrix, grouped: bool) -> None:
        self.values, self.weights, self.places = values, counts, None
        if grouped:
            whole = values.astype(np.intp)
            weights = np.asarray(np.bincount(whole, counts), dtype=np.float64)
            distinct = np.flatnonzero(weights)
            place_of = np.empty(len(weights), np.intp)
            place_of[distinct] = np.arange(len(distinct))
            self.values, self.weights, self.places = distinct.astype(np.float64), weights[distinct], place_of[whole]

    def rise(self, function: Callable[..., Matrix], alpha: float) -> float:
        return float(self.weights @ (function(self.values + alpha) - function(alpha)))

    def by_cell(self, terms: Matrix) -> Matrix:
        return terms if self.places is None else terms[self.places]


def fit_and_score(table: Matrix, grouped: bool) -> tuple[Matrix, Matrix]:
    """Alpha by Newton's method from the moments, and the scores."""
    cells, counts = table[:, :-1], table[:, -1]
    sizes, entities = cells.sum(axis=1), counts.sum()
    columns, totals = [Column(x, counts, grouped) for x in cells.T], Column(sizes, counts, grouped)
    means, square = (counts / sizes) @ cells / entities, counts @ (cells[:, 0] / sizes) ** 2 / entities
    alpha = means * (means[0] - square) / (square - means[0] ** 2)
    for _ in range(100):
        gradient, curvature = (
            np.array([column.rise(function, a) for column, a in zip(columns, alpha, strict=True)])
            for function in (digamma, partial(polygamma, 1))
        )
        gradient -= totals.rise(digamma, alpha.sum())
        shared = -totals.rise(partial(polygamma, 1), alpha.sum())
        step = (gradient - (gradient / curvature).sum() / (1 / shared + (1 / curvature).sum())) / curvature
        alpha = np.maximum(alpha - step, alpha / 2)
        if np.abs(step / alpha).max() < 1e-6:
            break

    rho, m = 1 / (1 - entities / (counts @ sizes)), totals.values
    constant = np.log(entities * rho) + gammaln(rho + 1) + gammaln(alpha.sum()) - gammaln(alpha).sum()
    log_expected = totals.by_cell(
        constant + gammaln(m) - gammaln(m + rho + 1) + gammaln(m + 1) - gammaln(m + alpha.sum())
    )
    for column, a in zip(columns, alpha, strict=True):
        log_expected += column.by_cell(gammaln(column.values + a) - gammaln(column.values + 1))
    expected, k, below, above = np.exp(log_expected), ndtri(0.995), counts - 0.5, counts + 0.5
    flagged = (expected < below - k * np.sqrt(below)) | (expected > above + k * np.sqrt(above))
    surprise = counts * (np.log(counts) - log_expected) + expected - counts
    return alpha, flagged + surprise / (surprise + 10)


def races(
    isogrove: Isogrove, folder: Path, threads: list[int], rounds: int, shrink: int
) -> Iterator[tuple[list[str], Samples]]:
    """Each case and its times. SciPy has one thread, and does not look for bad or repeated cells."""
    rows = np.asfortranarray(sample(1_000_000 // shrink))
    table = write_csv(rows, folder / "rows.csv")
    alpha, scores = fit_and_score(rows, grouped=True)
    found = isogrove.summary(table, detector="fusionrp")
    np.testing.assert_allclose([*found["model"]["alpha"], found["mean_score"]], [*alpha, scores.mean()], rtol=1e-6)
    for grouped, label in [(False, "cell by cell"), (True, "grouped by value")]:
        peers = {"SciPy": [partial(fit_and_score, rows, grouped)]}
        for workers in threads:
            ours = partial(isogrove.summary, table, detector="fusionrp", workers=workers)
            yield [f"{len(rows):,} cells in 3-D", label, str(workers)], race_whole(ours, peers, rounds)
