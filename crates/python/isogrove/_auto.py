"""The detector for tables as they come."""

from collections.abc import Sequence
from typing import Any, Literal

from . import _parameters as parameters
from ._base import Detector, Settings, Shape


class AutoDetector(Detector):
    """The isolation forest together with checks of each cell, as the command line runs by default.

    It takes a pandas or polars frame as it is, with its text, dates and gaps, and leaves out row counters, IDs, free
    text and labels. `reasons` says what is wrong with each flagged row.

    Parameters
    ----------
    n_estimators, max_samples, random_state
        As in `IsolationForest`.
    features, ignore : list of str or None
        The columns of a frame to use, in place of those that it would choose; and columns to leave out.
    missing_values : list or None
        More spellings of a gap in a frame, such as -200 or "unknown".
    date_order : "dmy", "mdy" or None
        How to read text such as 03/04/2024, if no cell of its column tells.
    contamination, n_jobs, mode
        See `Detector`. "auto" flags the rows that stand out, which in a clean table may be none.
    """

    _name = "auto"

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: parameters.Samples = "auto",
        features: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        missing_values: Sequence[object] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        contamination: parameters.Contamination = "auto",
        n_jobs: int | None = None,
        random_state: parameters.Seed = 42,
        mode: parameters.Mode = "workstealing",
    ) -> None:
        self.n_estimators, self.max_samples, self.random_state = n_estimators, max_samples, random_state
        self.features, self.ignore, self.missing_values, self.date_order = features, ignore, missing_values, date_order
        self.contamination, self.n_jobs, self.mode = contamination, n_jobs, mode

    def _settings(self, shape: Shape) -> Settings:
        return {
            "trees": parameters.whole("n_estimators", self.n_estimators, 1),
            "sample": parameters.sample(self.max_samples, shape[0]),
            "seed": parameters.seed(self.random_state),
        }

    @staticmethod
    def _parameters(settings: Settings) -> Settings:
        return parameters.of_forest(settings)

    def _columns(self) -> Settings:
        if self.date_order not in ("dmy", "mdy", None):
            raise parameters.wrong("date_order", "'dmy', 'mdy' or None", self.date_order)
        lists = {name: getattr(self, name) for name in ["features", "ignore", "missing_values"]}
        given = {name: items for name, items in lists.items() if items is not None}
        if given and not self._by_name:
            raise ValueError(f"{' and '.join(given)} can be given only for a data frame")
        as_text = {name: [items] if isinstance(items, str) else list(map(str, items)) for name, items in given.items()}
        return as_text | {"date_order": self.date_order}

    def _takes_by_name(self, frame: Any) -> bool:
        return True
