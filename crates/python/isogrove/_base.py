"""What every detector shares: scikit-learn's conventions, explanations, checks and model files."""

import json
import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Sequence
from dataclasses import fields
from os import PathLike
from pathlib import PurePath
from typing import Any, ClassVar, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _frames as frames
from . import _parameters as parameters
from ._findings import ColumnFinding, Finding
from ._native import Engine, repeated_rows, total_weight

Shape = tuple[int, int]
Settings = dict[str, Any]

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
SPARSE = ["csr", "csc"]
# Asking joblib for its number of jobs takes longer than scoring this many rows.
FEW_ROWS = 64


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
    left_out_ : list of str
        The columns of a frame that are no features, each with the reason.
    """

    contamination: parameters.Contamination
    n_jobs: int | None
    mode: parameters.Mode
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    left_out_: list[str]

    _name: ClassVar[str]
    """As `--detector` spells it."""
    _is_set_for_new_rows: ClassVar[bool] = False
    """Whether the "auto" threshold is one that even an obvious outlier among the training rows may not reach."""
    _takes_booleans: ClassVar[bool] = False
    """Whether it notes which columns of a numeric frame are booleans, which SQL must read in another way."""
    _engine: Engine
    _offset: float | None
    _by_name = False
    """Whether it finds its columns in a frame by their names, as `isogrove score` does."""
    _category: int | None = None
    """The position of the column of categories."""

    @abstractmethod
    def _settings(self, shape: Shape) -> Settings:
        """The parameters, checked, as a model file has them."""

    @staticmethod
    @abstractmethod
    def _parameters(settings: Settings) -> Settings:
        """The inverse of `_settings`."""

    def fit(
        self,
        X: Any,
        y: object = None,
        sample_weight: Any = None,
        *,
        category: str | int | None = None,
        updatable: bool = False,
    ) -> Self:
        """Learns what is normal from the rows of `X`. `y` is ignored.

        `sample_weight` says how many times each row counts. A whole number gives the detector that repeating the row
        would, and zero leaves it out. Weights that average less than 1 are first scaled to average 1.

        `category` names a column, each of whose values gets a detector of its own. With `updatable`, pickles and
        model files keep the sample of training rows that `partial_fit` needs.
        """
        share, earlier = self._share(), self._earlier()
        new = self._view(self.__dict__.copy())
        if earlier is None:
            new._learn_columns(X, category)
        rows, shape = new._rows(X, reset=earlier is None)
        weights = parameters.weights(sample_weight, shape[0])
        settings = json.dumps(self._settings(shape if weights is None else (total_weight(weights, shape[0]), shape[1])))
        names = getattr(new, "feature_names_in_", None)
        columns = new._columns() | {
            "names": None if names is None else names.tolist(),
            "booleans": frames.booleans(X) if self._takes_booleans and frames.is_frame(X) else [],
            "category": None if new._category is None else str(new._category),
        }
        detector = self._name, settings, parameters.flag("updatable", updatable)
        threads = self._threads(shape)
        new._engine, new.left_out_ = Engine.fit(detector, rows, weights, json.dumps(columns), earlier, threads)
        new._offset = (
            None if share is None else float(np.nanpercentile(repeated(new._scores(X, rows), weights), 100 * share))
        )
        new._note_fit((settings, shape) if weights is None else None, is_warm=earlier is not None)
        # In one step, so that neither an error nor another thread meets half of each fit.
        self.__dict__ = new.__dict__
        return self

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Adds the rows of `X` to the training rows, as `isogrove update` does. The first call is `fit`."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, updatable=True)
        new, share = self._view(self.__dict__.copy()), self._share()
        rows, shape = new._rows(X)
        new._engine = new._engine.updated(rows, self._threads(shape))
        new._offset = None if share is None else -new._engine.cutoff(100 * (1 - share), self._threads(shape))
        new._note_fit(None, is_warm=False)
        self.__dict__ = new.__dict__
        return self

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """The negative of each row's anomaly score: lower is more anomalous.

        Except in `AutoDetector`, NaN counts as its feature's median in training, and an infinity as the farthest
        number. A row whose category has no detector scores NaN.
        """
        return self._view(self.__dict__)._scores(X)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """`score_samples` minus `offset_`, or minus its category's: negative for the rows that are flagged."""
        own = self._view(self.__dict__)
        if own._has_several_offsets():
            rows, shape = own._rows(X)
            return own._warn_of_unscored(own._engine.margins(rows, own._threads(shape)))
        scores = own._scores(X)
        scores -= own.offset_
        return scores

    def predict(self, X: Any) -> NDArray[np.int_]:
        """-1 for each row that is flagged, and 1 for the others."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: Any, y: object = None, **options: Any) -> NDArray[np.int_]:
        """`fit`, and then `predict` on the same rows.

        For `HBOS` and `Ensemble`, "auto" here flags the top 1% of the rows, as `isogrove detect` does.
        """
        self.fit(X, y, **options)
        if not (self._is_set_for_new_rows and self.contamination == "auto" and self._category is None):
            return self.predict(X)
        scores = -self.score_samples(X)
        weights = parameters.weights(options.get("sample_weight"), len(scores))
        return np.where(scores > self._engine.training_cutoff(repeated(scores, weights)), -1, 1)

    def explain(self, X: Any) -> NDArray[np.float64]:
        """A score for each of `features_` in each row, as `--explain` gives it. The highest marks the oddest."""
        own = self._view(self.__dict__)
        rows, shape = own._rows(X)
        return own._engine.explain(rows, own._threads(shape))

    def reasons(self, X: Any) -> Any:
        """A frame with a line for each flagged row: `PointID`, `AnomalyScore`, `LeadingColumn` and `Reason`.

        It is a polars frame if `X` is one, and otherwise a pandas frame with the index that those rows have in `X`.
        """
        own = self._view(self.__dict__)
        rows, shape = own._rows(X)
        return frames.of_reasons(X, own._engine.reasons(rows, own._threshold(), own._threads(shape)))

    def report(self, X: Any, path: str | PathLike[str]) -> None:
        """Writes a web page of the flagged rows, with their reasons and pictures, as `--report` does."""
        if PurePath(path).suffix.lower() not in (".html", ".htm", ""):
            raise parameters.wrong("path", "a name that ends in .html", path)
        own = self._view(self.__dict__)
        rows, shape = own._rows(X)
        own._engine.report(rows, own._threshold(), path, own._threads(shape))

    def check(
        self, X: Any, *, warn: float = 0.05, fail: float = 0.1, missing: Literal["skip", "median"] | None = None
    ) -> Finding:
        """Judges a whole batch: by its share of unusual rows, and by comparing each column with training.

        With `missing="skip"`, every row with a gap counts against the batch. With "median", gaps do not count.
        """
        if missing not in ("skip", "median", None):
            raise parameters.wrong("missing", "None, 'skip' or 'median'", missing)
        own = self._view(self.__dict__)
        rows, shape = own._rows(X)
        finding, figures = json.loads(own._engine.check(rows, (warn, fail), missing, own._threads(shape)))
        finding["columns"] = tuple(ColumnFinding(**column) for column in finding["columns"])
        return Finding(**{field.name: (finding | figures)[field.name] for field in fields(Finding)})

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model file that the command line uses, with `offset_` for its threshold.

        It replaces only an earlier model.
        """
        check_is_fitted(self)
        own = self._view(self.__dict__)
        own._engine.save(path, own._threshold(), own._threads())

    def export(self, path: str | PathLike[str], *, table: str | None = None, keep: Sequence[str] = ()) -> None:
        """Writes a `.onnx` or `.sql` file that gives the negative of `score_samples`, as `isogrove export` does.

        The SQL selects the columns `keep` and the score from `table`. Only `IsolationForest` can be exported.
        """
        check_is_fitted(self)
        self._engine.export(path, table, [keep] if isinstance(keep, str) else list(keep), self._threads())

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

    @property
    def features_(self) -> dict[str | int, str]:
        """The name or position of each column that is used, with its type: number, category, boolean or date."""
        check_is_fitted(self)
        columns = json.loads(self._engine.describe())[2]["features"]
        return {column["name"] or column["position"]: column["type"] for column in columns}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_engine")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _earlier(self) -> Engine | None:
        """What the next fit builds on."""
        return None

    def _note_fit(self, draw: tuple[str, Shape] | None, is_warm: bool) -> None:
        """Called after each fit, with its settings and the shape of its rows if those alone decide what is drawn."""

    def _own_offset(self) -> float:
        """Worked out when first needed, since it can cost more than fitting."""
        return -self._engine.cutoff(None, (self.mode, self.n_jobs or 1))

    def _columns(self) -> Settings:
        """How to read a frame."""
        return {}

    def _share(self) -> float | None:
        is_auto = isinstance(self.contamination, str) and self.contamination == "auto"
        return None if is_auto else parameters.share("contamination", self.contamination, 0.5, "'auto' or ")

    def _view(self, attributes: dict[str, Any]) -> Self:
        """A detector with these attributes, which a later fit of this one does not change."""
        view = object.__new__(type(self))
        view.__dict__ = attributes
        return view

    def _has_several_offsets(self) -> bool:
        return self._category is not None and self._offset is None

    def _threshold(self) -> float | None:
        return None if self._has_several_offsets() else -self.offset_

    def _threads(self, shape: Shape | None = None) -> tuple[str, int]:
        if self.n_jobs is not None:
            return self.mode, self.n_jobs
        return self.mode, 1 if shape is not None and shape[0] < FEW_ROWS else effective_n_jobs(None)

    def _scores(self, X: Any, checked: object = None) -> NDArray[np.float64]:
        rows, shape = (checked, checked.shape) if isinstance(checked, np.ndarray) else self._rows(X)
        return self._warn_of_unscored(self._engine.score(rows, self._threads(shape)))

    def _warn_of_unscored(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        if self._category is not None and (count := np.isnan(scores).sum()):
            warnings.warn(f"{count} rows have no score: their category is empty, unknown or too small", stacklevel=4)
        return scores

    def _takes_by_name(self, frame: Any) -> bool:
        return not frames.is_numeric(frame)

    def _learn_columns(self, X: Any, category: str | int | None) -> None:
        is_frame = type(X) is not np.ndarray and frames.is_frame(X)
        self._by_name = is_frame and (category is not None or self._takes_by_name(X))
        if is_frame and isinstance(category, str) and category in frames.names(X):
            category = frames.names(X).index(category)
        self._category = None if category is None else parameters.whole("category, unless in X,", category, 0)

    def _rows(self, X: Any, reset: bool = False) -> tuple[object, Shape]:
        """`X` in a form that can be read in place. With `reset`, its columns become the detector's."""
        known = self.__dict__
        # scikit-learn's validation takes far longer than scoring a row, and would let this kind pass as it is.
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.size
            and X.dtype in FLOATS
            and X.flags.aligned
            and "feature_names_in_" not in known
            and self._category is None
        ):
            if reset:
                self.n_features_in_ = X.shape[1]
            if reset or ("_engine" in known and X.shape[1] == self.n_features_in_):
                return X, X.shape
        if not reset:
            check_is_fitted(self)
        if self._by_name and frames.is_frame(X):
            if reset:
                self.feature_names_in_ = np.array(frames.names(X), dtype=object)
                self.n_features_in_ = len(self.feature_names_in_)
            return frames.stream(X), (len(X), len(frames.names(X)))
        checked = validate_data(self, X, reset=reset, dtype=FLOATS, ensure_all_finite=False, accept_sparse=SPARSE)
        if not isinstance(checked, np.ndarray):
            if self._category is not None:
                raise ValueError("category cannot be a column of a sparse matrix")
            return sparse_parts(checked), checked.shape
        rows = np.require(checked, checked.dtype.newbyteorder("="), "A")
        if self._category is None:
            return rows, rows.shape
        if self._category >= rows.shape[1]:
            raise parameters.wrong("category", f"one of the {rows.shape[1]} columns of X", self._category)
        names = ["" if np.isnan(cell) else f"{cell:.15g}" for cell in rows[:, self._category]]
        return (np.delete(rows, self._category, axis=1), names), (len(rows), rows.shape[1] - 1)


def repeated(scores: NDArray[np.float64], weights: NDArray[np.float64] | None) -> NDArray[np.float64]:
    return scores if weights is None else scores[repeated_rows(weights)]


def sparse_parts(matrix: Any) -> tuple[object, ...]:
    index = np.promote_types(matrix.indptr.dtype, matrix.indices.dtype)
    arrays: list[tuple[Any, Any]] = [(matrix.indptr, index), (matrix.indices, index), (matrix.data, np.float64)]
    return matrix.format == "csr", matrix.shape, *(np.require(array, kind, ["C", "A"]) for array, kind in arrays)


def load(path: str | PathLike[str]) -> Detector:
    """Opens a model that `Detector.save` or `isogrove fit` wrote, as the detector that it holds."""
    engine = Engine.load(path)
    name, settings, schema, _ = json.loads(engine.describe())
    kind = next(kind for kind in Detector.__subclasses__() if kind._name == name)
    detector: Detector = kind(**kind._parameters(settings))
    names, category = [column["name"] for column in schema["features"]], schema["category"]
    if category is not None:
        detector._category = sum(column["position"] < category["position"] for column in schema["features"])
        names.insert(detector._category, category["name"])
    detector._engine, detector.n_features_in_, detector.left_out_ = engine, len(names), []
    detector._offset = -engine.cutoff(None, detector._threads()) if category is None else None
    if None not in names:
        detector.feature_names_in_, detector._by_name = np.array(names, dtype=object), True
    return detector
