"""pandas and polars frames, which are told by their interface so that neither has to be installed."""

from importlib import import_module
from typing import Any

import numpy as np


def is_frame(X: Any) -> bool:
    return (hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns")) or is_pandas(X)


def is_pandas(X: Any) -> bool:
    return hasattr(X, "iloc") and hasattr(X, "columns")


def is_numeric(frame: Any) -> bool:
    """Whether scikit-learn could turn it into floats."""
    if is_pandas(frame):
        return all(kind.kind in "fiub" for kind in frame.dtypes)
    kinds = getattr(frame, "dtypes", None)
    return kinds is not None and all(kind.is_numeric() or str(kind) == "Boolean" for kind in kinds)


def booleans(frame: Any) -> list[int]:
    """The positions of its columns of that type."""
    return [at for at, kind in enumerate(getattr(frame, "dtypes", [])) if str(kind).lower() in ("bool", "boolean")]


def names(frame: Any) -> list[str]:
    return [str(name) for name in getattr(frame, "column_names", frame.columns)]


def stream(frame: Any) -> object:
    """The frame's own buffers through Arrow, or else its text."""
    if not is_pandas(frame):
        return frame.__arrow_c_stream__()
    frame = frame.reset_index(drop=True).set_axis(names(frame), axis="columns")
    try:
        return frame.__arrow_c_stream__()
    except (AttributeError, ImportError, NotImplementedError, TypeError, ValueError):
        # pandas needs pyarrow for this, which also refuses a column that mixes numbers and text.
        return frame.to_csv(index=False, na_rep="NaN").encode()


def of_reasons(X: Any, reasons: list[tuple[int, float, str, str]]) -> Any:
    """A frame of the kind that `X` is, or else of pandas, from the highest score down."""
    reasons.sort(key=lambda reason: -reason[1])
    rows, scores, columns, sentences = ([reason[at] for reason in reasons] for at in range(4))
    table = {
        "PointID": np.array(rows, np.int64),
        "AnomalyScore": np.array(scores),
        "LeadingColumn": columns,
        "Reason": sentences,
    }
    if type(X).__module__.startswith("polars"):
        polars = import_module("polars")
        return polars.DataFrame(table, schema_overrides=dict.fromkeys(["LeadingColumn", "Reason"], polars.String))
    return import_module("pandas").DataFrame(table, index=X.index[rows] if is_pandas(X) else rows)
