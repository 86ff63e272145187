"""The peers on a table with text, dates and gaps. Each gives a score, a flag and maybe a column for each row."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from isotree import IsolationForest as IsoTree
from pyod.models.ecod import ECOD
from sklearn.ensemble import IsolationForest


def typed(table: Path) -> Any:
    """With dates as numbers and text as categories, and without the row counter."""
    frame = pd.read_csv(table).drop(columns="rownames", errors="ignore").dropna(axis=1, how="all")
    for name in frame.select_dtypes(exclude="number"):
        text = frame[name].astype("string")
        if text.dropna().str.match(r"\d{4}-\d\d-\d\d").all():
            dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
            frame[name] = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        else:
            frame[name] = frame[name].astype("category")
    return frame


def coded(frame: Any) -> Any:
    numbers = frame.apply(lambda column: column.cat.codes if column.dtype == "category" else column).astype(float)
    return numbers.fillna(numbers.median()).to_numpy()


def findings(scores: Any, flagged: Any, columns: Any = None) -> Any:
    return pd.DataFrame({"AnomalyScore": scores, "Flagged": flagged, "LeadingColumn": columns})


def scikit_learn(frame: Any) -> Any:
    scores = IsolationForest(random_state=0).fit(rows := coded(frame)).decision_function(rows)
    return findings(-scores, scores < 0)


def isotree(frame: Any) -> Any:
    """It has no threshold of its own, so it gets the usual 0.6."""
    scores = IsoTree(nthreads=1).fit(frame).predict(frame)
    return findings(scores, scores > 0.6)


def ecod(frame: Any) -> Any:
    fitted = ECOD(contamination=0.01).fit(coded(frame))
    return findings(fitted.decision_scores_, fitted.labels_ == 1)


def outlier_tree(frame: Any) -> Any:
    from outliertree import OutlierTree

    found = OutlierTree(max_depth=2, nthreads=1).fit(frame, outliers_print=0, return_outliers=True)
    columns = [value.get("column") for value in found["suspicious_value"]]
    return findings(1 - np.nan_to_num(found["outlier_score"], nan=1), found["outlier_score"].notna(), columns)


PEERS: dict[str, Callable[[Any], Any]] = {
    "scikit-learn": scikit_learn,
    "isotree": isotree,
    "PyOD ECOD at 1%": ecod,
    "OutlierTree, depth 2": outlier_tree,
}
