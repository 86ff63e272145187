"""The stand-in for scikit-learn's isolation forest."""

import sys
import time
import warnings
from typing import Any, Self

from . import _parameters as parameters
from ._base import Detector, Settings, Shape
from ._native import Engine


class IsolationForest(Detector):
    """The isolation forest of Liu, Ting and Zhou, with the parameters of `sklearn.ensemble.IsolationForest`.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_samples : "auto", int or float
        The rows drawn for each tree: 256, a count, or a share of the rows.
    contamination : "auto" or float in (0, 0.5]
        The share of the training rows that `predict` flags. "auto" flags anomaly scores above 0.5.
    max_features : int or float
        The features drawn for each tree: a count, or a share of them.
    bootstrap : bool
        Whether a tree may draw a row more than once.
    random_state : int, RandomState or None
        A whole number gives the scores that the command line's `--seed` gives.
    verbose : int
        Above 0, `fit` reports on standard error.
    warm_start : bool
        Whether `fit` keeps the trees that it has, and adds more up to `n_estimators`.
    n_jobs, mode
        See `Detector`, which also lists the attributes.
    """

    _name = "iforest"

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: parameters.Samples = "auto",
        contamination: parameters.Contamination = "auto",
        max_features: int | float = 1.0,
        bootstrap: bool = False,
        n_jobs: int | None = None,
        random_state: parameters.Seed = None,
        verbose: int = 0,
        warm_start: bool = False,
        mode: parameters.Mode = "workstealing",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.contamination = contamination
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.mode = mode

    def fit(self, X: Any, y: object = None, **options: Any) -> Self:
        """Grows the trees on the rows of `X`. `Detector.fit` describes the arguments."""
        is_verbose, start = parameters.whole("verbose", self.verbose, 0) > 0, time.perf_counter()
        super().fit(X, y, **options)
        if self._category is not None and self._offset is None:
            self._offset = self._own_offset()
        if is_verbose:
            seconds = time.perf_counter() - start
            print(f"{self.n_estimators} trees on {self.max_samples_} rows each, in {seconds:.3f} s", file=sys.stderr)
        return self

    @property
    def max_samples_(self) -> int:
        """The rows that each tree was grown on; after a warm start with another `max_samples`, the most."""
        return int(self.model_["sample"])

    def _settings(self, shape: Shape) -> Settings:
        return {
            "trees": parameters.whole("n_estimators", self.n_estimators, 1),
            "sample": parameters.sample(self.max_samples, shape[0]),
            "max_features": parameters.features(self.max_features, shape[1]),
            "bootstrap": parameters.flag("bootstrap", self.bootstrap),
            "seed": parameters.seed(self.random_state),
        }

    @staticmethod
    def _parameters(settings: Settings) -> Settings:
        return parameters.of_forest(settings) | {
            "max_features": settings["max_features"] or 1.0,
            "bootstrap": settings["bootstrap"],
        }

    def _earlier(self) -> Engine | None:
        if not (parameters.flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__()):
            return None
        grown = self.model_["trees"]
        if parameters.whole("With warm_start, n_estimators", self.n_estimators, grown) == grown:
            warnings.warn("Warm-start fitting without increasing n_estimators does not fit new trees.", stacklevel=4)
        return self._engine

    def _own_offset(self) -> float:
        return -0.5
