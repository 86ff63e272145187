"""The stand-in for scikit-learn's isolation forest."""

import sys
import time
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from . import _parameters as parameters
from . import _scikit as scikit
from ._base import Detector, Settings, Shape
from ._native import Engine, tree_rows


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
    _takes_booleans = True
    _estimators: tuple[Any, ...] = ()
    """The trees that `estimators_` has converted so far."""
    _draws: tuple[tuple[str, Shape], ...] = ()
    """The settings and the rows' shape in each fit that grew trees, if they are all known."""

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

    def fit(self, X: Any, y: object = None, sample_weight: Any = None, **options: Any) -> Self:
        """Grows the trees on the rows of `X`. `Detector.fit` describes the arguments."""
        is_verbose, start = parameters.whole("verbose", self.verbose, 0) > 0, time.perf_counter()
        super().fit(X, y, sample_weight, **options)
        if self._category is not None and self._offset is None:
            self._offset = self._own_offset()
        if is_verbose:
            seconds = time.perf_counter() - start
            print(f"{self.n_estimators} trees on {self.max_samples_} rows each, in {seconds:.3f} s", file=sys.stderr)
        return self

    def shap_values(self, X: Any) -> NDArray[np.float64]:
        """What each of `features_` adds to each row's mean path length: its exact Shapley value.

        A row's values add up to that length less `expected_value_`, so the most negative is the oddest feature.
        """
        return 0.0 - self.explain(X)

    def to_sklearn(self) -> Any:
        """A fitted `sklearn.ensemble.IsolationForest` with the same trees, for shap, skl2onnx or Treelite.

        It rounds its input to float32, which can move a value to the other side of a threshold.
        """
        check_is_fitted(self)
        return scikit.forest(self, self._converted_trees(0))

    @property
    def expected_value_(self) -> float | dict[str, float]:
        """The mean path length of the training rows; with `category`, that of each category."""
        check_is_fitted(self)
        lengths = dict(self._engine.expected_path_lengths())
        return lengths[""] if self._category is None else lengths

    @property
    def estimators_(self) -> list[Any]:
        """The trees, as `to_sklearn` gives them."""
        check_is_fitted(self)
        own = self._view(self.__dict__)
        if len(own._estimators) < own.model_["trees"]:
            own._estimators += tuple(own._converted_trees(len(own._estimators)))
        return list(own._estimators)

    @property
    def estimator_(self) -> Any:
        """An unfitted tree of the kind that `estimators_` holds."""
        return clone(self.estimators_[0])

    @property
    def estimators_features_(self) -> list[NDArray[np.int_]]:
        """The columns that each of `estimators_` takes: all of them, whichever it splits on."""
        return len(self.estimators_) * [np.arange(self.n_features_in_)]

    @property
    def estimators_samples_(self) -> list[NDArray[np.int64]]:
        """The training rows that each tree was grown on."""
        check_is_fitted(self)
        if not self._draws or self._by_name or self._category is not None:
            raise AttributeError("estimators_samples_ is known only after fit on numbers, without weights or category")
        samples: list[NDArray[np.int64]] = []
        for settings, shape in self._draws:
            samples += tree_rows(settings, shape)[len(samples) :]
        return samples

    @property
    def max_samples_(self) -> int:
        """The rows that each tree was grown on; after a warm start with another `max_samples`, the most."""
        return int(self.model_["sample"])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_estimators"}

    def _converted_trees(self, first: int) -> list[Any]:
        if self._category is not None or not set(self.features_.values()) <= {"number", "boolean"}:
            raise scikit.NotConvertible("it has text, dates or categories; encode those first, or use export")
        if len(self.features_) < self.n_features_in_:
            raise scikit.NotConvertible("it leaves out some columns; fit it on the others alone")
        return scikit.trees(*self._engine.trees(first, self._threads()), self.max_samples_)

    def _note_fit(self, draw: tuple[str, Shape] | None, is_warm: bool) -> None:
        is_known = bool(self._draws) or not is_warm
        if not is_warm:
            self._estimators = self._draws = ()
        self._draws = (*self._draws, draw) if draw and is_known else ()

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
