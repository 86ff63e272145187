"""Times fitting and scoring a wide sparse matrix, beside scikit-learn and isotree, each at its best."""

import argparse
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import isotree
import joblib
import numpy as np
import scipy.sparse
import sklearn.ensemble

import isogrove


def seconds(job: Callable[[Any, Any], object], forms: tuple[Any, Any], rounds: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        job(*forms)
        return time.perf_counter() - start

    return median(once() for _ in range(rounds))


def jobs(threads: int) -> dict[str, Callable[[Any, Any], object]]:
    """Each is given the matrix by rows and by columns, and so pays for no conversion."""

    def ours(by_rows: Any, _: Any) -> object:
        return isogrove.IsolationForest(n_jobs=threads).fit(by_rows).score_samples(by_rows)

    def scikit_learn(by_rows: Any, by_columns: Any) -> object:
        with joblib.parallel_config("threading", n_jobs=threads):
            return sklearn.ensemble.IsolationForest(n_jobs=threads).fit(by_columns).score_samples(by_rows)

    def tree(by_columns: Any) -> Any:
        settings = {"ndim": 1, "ntrees": 100, "sample_size": 256, "missing_action": "fail", "nthreads": threads}
        return isotree.IsolationForest(**settings).fit(by_columns)

    return {
        "isogrove": ours,
        "scikit-learn": scikit_learn,
        "isotree, scoring rows": lambda by_rows, by_columns: tree(by_columns).predict(by_rows),
        "isotree, scoring columns": lambda _, by_columns: tree(by_columns).predict(by_columns),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=2, default=[100_000, 50_000])
    parser.add_argument("--density", type=float, default=0.001)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    matrix = scipy.sparse.random(*args.shape, args.density, "csr", random_state=np.random.default_rng(0))
    # scikit-learn would otherwise spend time on converting to its own float.
    forms = {kind: (matrix.astype(kind), matrix.astype(kind).tocsc()) for kind in [np.float32, np.float64]}
    for threads in args.threads:
        for name, job in jobs(threads).items():
            best = min(seconds(job, own, args.rounds) for own in forms.values())
            print(f"{name}, {threads} threads: {1000 * best:.0f} ms", flush=True)


if __name__ == "__main__":
    main()
