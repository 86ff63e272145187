"""The other isolation forests, each in every form that might be its fastest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import coniferest.isoforest
import isotree
import joblib
import numpy as np
import sklearn.ensemble
import tl2cgen
import treelite

from ours import Matrix

TREES = 100
SAMPLE = 256
# With one seed, every repeat would draw the same rows and find them in the cache, as no real fit does.
SEEDS = count(1)


@dataclass(frozen=True)
class Variant:
    """One way of calling a peer. Converting the rows to its liking is not timed."""

    peer: str
    convert: Callable[[Matrix], Any]
    fit: Callable[[Any], Any]
    score: Callable[[Any, Any], Any]
    # False for a peer that only runs another's forest.
    grows: bool = True


def layouts() -> Iterator[Callable[[Matrix], Any]]:
    yield lambda rows: np.ascontiguousarray(rows, dtype=np.float64)
    yield lambda rows: np.ascontiguousarray(rows, dtype=np.float32)
    yield lambda rows: np.asfortranarray(rows, dtype=np.float64)
    yield lambda rows: np.asfortranarray(rows, dtype=np.float32)


def fit_scikit_learn(rows: Any, threads: int, trees: int = TREES, sample: int = SAMPLE) -> Any:
    forest = sklearn.ensemble.IsolationForest(
        n_estimators=trees, max_samples=sample, n_jobs=threads, random_state=next(SEEDS)
    )
    return forest.fit(rows)


def libraries(threads: int, trees: int = TREES, sample: int = SAMPLE) -> Iterator[Variant]:
    def score_scikit_learn(model: Any, rows: Any) -> Any:
        # It scores in parallel only inside this context.
        with joblib.parallel_config(backend="threading", n_jobs=threads):
            return model.score_samples(rows)

    def fit_coniferest(rows: Any) -> Any:
        forest = coniferest.isoforest.IsolationForest(
            n_trees=trees, n_subsamples=sample, n_jobs=threads, random_seed=next(SEEDS)
        )
        return forest.fit(rows)

    def fit_isotree(rows: Any) -> Any:
        forest = isotree.IsolationForest(
            ntrees=trees, sample_size=sample, ndim=1, missing_action="fail", nthreads=threads, random_seed=next(SEEDS)
        )
        return forest.fit(rows)

    for convert in layouts():
        yield Variant(
            "scikit-learn", convert, lambda rows: fit_scikit_learn(rows, threads, trees, sample), score_scikit_learn
        )
        yield Variant("coniferest", convert, fit_coniferest, lambda model, rows: model.score_samples(rows))
        yield Variant("isotree", convert, fit_isotree, lambda model, rows: model.predict(rows))


def compile_forest(rows: Matrix, folder: Path) -> list[Path]:
    """scikit-learn's forest as C with profile-guided branch hints, with and without integer thresholds."""
    folder = Path(mkdtemp(dir=folder))
    model = treelite.sklearn.import_model(fit_scikit_learn(rows, 1))
    hints = folder / "branches.json"
    tl2cgen.annotate_branch(model, tl2cgen.DMatrix(rows[:: max(1, len(rows) // 20_000)].copy()), hints)
    compiled = [folder / "plain.so", folder / "quantized.so"]
    for quantize, library in enumerate(compiled):
        params = {"annotate_in": str(hints), "quantize": quantize, "parallel_comp": 4}
        tl2cgen.export_lib(model, "gcc", library, params, options=["-march=native"])
    return compiled


def compiled_forest(library: Path, threads: int) -> Variant:
    return Variant(
        "tl2cgen",
        tl2cgen.DMatrix,
        lambda _: tl2cgen.Predictor(library, nthread=threads),
        lambda model, rows: model.predict(rows),
        grows=False,
    )
