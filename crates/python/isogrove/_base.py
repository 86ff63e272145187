"""What every detector shares: scikit-learn's conventions, explanations, checks and model files."""

import json
from abc import ABCMeta, abstractmethod
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, ClassVar, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _parameters as parameters
from ._native import Engine

Rows = NDArray[np.floating[Any]]
Settings = dict[str, Any]

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
# Asking joblib for its number of jobs takes longer than scoring this many rows.
FEW_ROWS = 64


@dataclass(frozen=True)
class Finding:
    """The verdict of `Detector.check` on a batch."""

    verdict: Literal["pass", "warn", "fail"]
    fraction: float
    """The share of the batch that is unusual or cannot be scored."""
    sentence: str
    """The same, for a person."""
    rows: int
    flagged: int
    unscored: int
    expected_flagged: float
    """How many would be unusual if the batch were like the training rows."""


class Detector(OutlierMixin, BaseEstimator, metaclass=ABCMeta):  # type: ignore[misc]
    """The base of every detector. All take these parameters, besides their own.

    Parameters
    ----------
    contamination : "auto" or float in (0, 0.5]
        The share of the training rows that `predict` flags. "auto" uses the detector's own threshold.
    n_jobs : int or None
        The number of threads. -1 is every CPU, and None is 1 unless a joblib context says otherwise.
    mode : str
        How tasks reach those threads: "sequential", "parallel", "bsp", "rayon" or "workstealing".
        Neither this nor `n_jobs` changes a score.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the training rows had names that are all strings.
    """

    contamination: parameters.Contamination
    n_jobs: int | None
    mode: parameters.Mode
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    _name: ClassVar[str]
    """As `--detector` spells it."""
    _is_set_for_new_rows: ClassVar[bool] = False
    """Whether the "auto" threshold is one that even an obvious outlier among the training rows may not reach."""
    _engine: Engine
    _offset: float | None

    @abstractmethod
    def _settings(self, rows: Rows) -> Settings:
        """The parameters, checked, as a model file has them."""

    @staticmethod
    @abstractmethod
    def _parameters(settings: Settings) -> Settings:
        """The inverse of `_settings`."""

    def fit(self, X: ArrayLike, y: object = None, **unsupported: object) -> Self:
        """Learns what is normal from the rows of `X`. `y` is ignored, and `sample_weight` is not supported."""
        if given := [name for name, value in unsupported.items() if value is not None]:
            raise ValueError(f"{type(self).__name__}.fit does not support {', '.join(given)}")
        is_auto = isinstance(self.contamination, str) and self.contamination == "auto"
        share = None if is_auto else parameters.share("contamination", self.contamination, 0.5, "'auto' or ")

        before = self.__dict__.copy()
        try:
            earlier = self._earlier()
            rows = self._rows(X, reset=earlier is None)
            names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
            threads = self._threads(rows)
            self._engine = Engine.fit((self._name, json.dumps(self._settings(rows))), rows, (names, None), earlier, threads)
            self._offset = None
            if share is not None:
                self._offset = float(np.nanpercentile(self._engine.score(rows, threads), 100 * share))
        except BaseException:
            # After an error or Ctrl-C, the earlier fit stays whole.
            self.__dict__ = before
            raise
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Adds the rows of `X` to the training rows, as `isogrove update` does. The first call is `fit`."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        rows = self._rows(X)
        self._engine = self._engine.updated(rows, self._threads(rows))
        return self

    def score_samples(self, X: ArrayLike) -> NDArray[np.float64]:
        """The negative of each row's anomaly score: lower is more anomalous.

        NaN counts as its feature's median in training, and an infinity as the farthest number.
        """
        rows = self._rows(X)
        return self._engine.score(rows, self._threads(rows))

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """`score_samples` minus `offset_`: negative for the rows that are flagged."""
        scores = self.score_samples(X)
        scores -= self.offset_
        return scores

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """-1 for each row that is flagged, and 1 for the others."""
        return np.where(self.score_samples(X) < self.offset_, -1, 1)

    def fit_predict(self, X: ArrayLike, y: object = None, **unsupported: object) -> NDArray[np.int_]:
        """`fit`, and then `predict` on the same rows.

        For `HBOS` and `Ensemble`, "auto" here flags the top 1% of the rows, as `isogrove detect` does.
        """
        scores = self.fit(X, y, **unsupported).score_samples(X)
        is_by_rank = self._is_set_for_new_rows and self.contamination == "auto"
        return np.where(scores < (np.percentile(scores, 1) if is_by_rank else self.offset_), -1, 1)

    def explain(self, X: ArrayLike) -> NDArray[np.float64]:
        """A score for each value of `X`, as `--explain` gives it. A row's highest marks its oddest column."""
        rows = self._rows(X)
        return self._engine.explain(rows, self._threads(rows))

    def check(
        self, X: ArrayLike, *, warn: float = 0.05, fail: float = 0.1, missing: Literal["skip", "median"] = "skip"
    ) -> Finding:
        """Judges a whole batch by its share of unusual rows.

        The cutoff is the one that about 1% of clean rows exceed, whatever `contamination` is. A row that is not
        finite counts against the batch, unless `missing` is "median".
        """
        if missing not in ("skip", "median"):
            raise parameters.wrong("missing", "'skip' or 'median'", missing)
        rows = self._rows(X)
        finding, figures = json.loads(self._engine.check(rows, warn, fail, missing == "median", self._threads(rows)))
        return Finding(**{field.name: (finding | figures)[field.name] for field in fields(Finding)})

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model file that the command line uses, with `offset_` for its threshold.

        The file holds a sample of the training rows. It replaces only an earlier model.
        """
        check_is_fitted(self)
        self._engine.save(path, -self.offset_, self._threads())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Opens a model that `save` or `isogrove fit` wrote for this detector."""
        detector = load(path)
        if not isinstance(detector, cls):
            raise ValueError(f"{path} holds {type(detector).__name__}, not {cls.__name__}; use isogrove.load")
        return detector

    @property
    def offset_(self) -> float:
        """`decision_function` is `score_samples` minus this."""
        if "_engine" not in self.__dict__:
            check_is_fitted(self)
        return self._own_offset() if self._offset is None else self._offset

    @offset_.setter
    def offset_(self, offset: float) -> None:
        self._offset = offset

    @property
    def model_(self) -> dict[str, Any]:
        """What was fitted, such as a copula's `family` and `theta`, or FusionRP's `s` and `alpha`."""
        check_is_fitted(self)
        fitted: dict[str, Any] = json.loads(self._engine.describe())[3]
        return fitted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_engine")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _earlier(self) -> Engine | None:
        """What the next fit builds on."""
        return None

    def _own_offset(self) -> float:
        """Worked out when first needed, since it can cost more than fitting."""
        return -self._engine.cutoff((self.mode, self.n_jobs or 1))

    def _threads(self, rows: Rows | None = None) -> tuple[str, int]:
        if self.n_jobs is not None:
            return self.mode, self.n_jobs
        return self.mode, 1 if rows is not None and len(rows) < FEW_ROWS else effective_n_jobs(None)

    def _rows(self, X: Any, reset: bool = False) -> Rows:
        """`X` as floats that can be read in place. With `reset`, its columns become the detector's."""
        known = self.__dict__
        # scikit-learn's validation takes far longer than scoring a row, and would let this kind pass as it is.
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.size
            and X.dtype in FLOATS
            and X.flags.aligned
            and "feature_names_in_" not in known
        ):
            if reset:
                self.n_features_in_ = X.shape[1]
            if reset or ("_engine" in known and X.shape[1] == self.n_features_in_):
                return X
        if not reset:
            check_is_fitted(self)
        checked = validate_data(self, X, reset=reset, dtype=FLOATS, ensure_all_finite=False)
        rows: Rows = np.require(checked, checked.dtype.newbyteorder("="), "A")
        return rows


def load(path: str | PathLike[str]) -> Detector:
    """Opens a model that `Detector.save` or `isogrove fit` wrote, as the detector that it holds."""
    engine = Engine.load(path)
    name, settings, schema, _ = json.loads(engine.describe())
    names = [column["name"] for column in schema["features"]]
    kind = next(kind for kind in Detector.__subclasses__() if kind._name == name)
    detector: Detector = kind(**kind._parameters(settings))
    detector._engine, detector.n_features_in_ = engine, len(names)
    detector.offset_ = -engine.cutoff(detector._threads())
    if None not in names:
        detector.feature_names_in_ = np.array(names, dtype=object)
    return detector
