"""The copula detector's fit beside pyvinecopulib's: ranks, then four families by maximum likelihood."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyvinecopulib as pv

from ours import Isogrove, Matrix, write_csv
from peers import Variant
from timing import Times, race

ROWS = 100_000
FAMILIES = [pv.families.gaussian, pv.families.frank, pv.families.clayton, pv.families.gumbel]
SOURCES = [("gaussian", 0.7), ("frank", -5.0), ("clayton", 2.0), ("gumbel", 2.0)]


def fit(rows: Any, threads: int) -> Any:
    # Neither side skips a family or rotates one. Ours also works out the three correlations.
    controls = pv.FitControlsBicop(
        family_set=FAMILIES,
        selection_criterion="loglik",
        preselect_families=False,
        allow_rotations=False,
        num_threads=threads,
    )
    return pv.Bicop.from_data(pv.to_pseudo_obs(rows), controls=controls)


def conditionals(model: Any, rows: Any) -> Any:
    return model.hfunc1(pv.to_pseudo_obs(rows))


def variant(threads: int) -> Variant:
    return Variant("pyvinecopulib", np.asfortranarray, partial(fit, threads=threads), conditionals)


def sample(family: str, theta: float, rows: int) -> Matrix:
    source = pv.Bicop(family=getattr(pv.families, family), parameters=np.array([[theta]]))
    first, chance = np.random.default_rng(0).random((2, rows))
    return np.column_stack([first, source.hinv1(np.column_stack([first, chance]))])


def races(
    isogrove: Isogrove, folder: Path, threads: list[int], rounds: int, shrink: int
) -> Iterator[tuple[list[str], Times]]:
    """Each case and its times, once both sides are seen to reach the same fit."""
    for family, theta in SOURCES:
        rows = sample(family, theta, ROWS // shrink)
        table = write_csv(rows, folder / "rows.csv")
        found, theirs = isogrove.summary(table, detector="copula")["model"], fit(rows, max(threads))
        if found["family"] != theirs.family.name or abs(found["log_likelihood"] - theirs.loglik()) > 1e-3:
            raise RuntimeError(f"the fits differ: {found} and {theirs}")
        for workers in threads:
            ours = partial(isogrove.summary, table, detector="copula", workers=workers)
            yield (
                [f"{family} {theta:g}, {len(rows):,} rows", str(workers)],
                race(ours, [variant(workers)], rows, rounds),
            )
