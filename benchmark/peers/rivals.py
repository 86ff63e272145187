"""Each detector's peers in the sweep, as calls that fit and score."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pyod.models.hbos import HBOS

import copula
import extended
import fusionrp
import hbos
import peers
from ours import Matrix
from shapes import Shape

MODULES = {
    "scikit-learn": "sklearn.ensemble",
    "coniferest": "coniferest.isoforest",
    "isotree": "isotree",
    "PyOD": "pyod.models.hbos",
    "pyvinecopulib": "pyvinecopulib",
    "SciPy": "scipy.special",
}


@dataclass(frozen=True)
class Rival:
    name: str
    convert: Callable[[Matrix], Any]
    run: Callable[[Any], Any]

    @staticmethod
    def of(variant: peers.Variant) -> "Rival":
        return Rival(variant.peer, variant.convert, lambda rows: variant.score(variant.fit(rows), rows))


def rivals(detector: str, shape: Shape, threads: int) -> Iterator[Rival]:
    forests = peers.libraries(threads, shape.trees, shape.sample)
    match detector:
        case "iforest":
            yield from map(Rival.of, forests)
        case "extended":
            yield from map(Rival.of, extended.variants(threads, shape.trees, shape.sample))
        case "ensemble":
            yield from (Rival.of(forest) for forest in forests if forest.peer == "scikit-learn")
        case "hbos":
            yield from (Rival("PyOD", convert, HBOS(n_bins=hbos.BINS).fit) for convert in peers.layouts())
        case "copula":
            yield Rival.of(copula.variant(threads))
        case "fusionrp":
            for grouped in [False, True]:
                yield Rival("SciPy", np.asfortranarray, partial(fusionrp.fit_and_score, grouped=grouped))
