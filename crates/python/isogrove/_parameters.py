"""Checks of parameters, with scikit-learn's meanings."""

import warnings
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

Mode: TypeAlias = Literal["sequential", "parallel", "channel", "bsp", "rayon", "workstealing"]
Contamination: TypeAlias = Literal["auto"] | float
Samples: TypeAlias = Literal["auto"] | int | float
Seed: TypeAlias = int | np.random.RandomState | None

AUTO_SAMPLES = 256
LEAST_SAMPLES = 2


def wrong(name: str, rule: str, value: object) -> ValueError:
    return ValueError(f"{name} must be {rule}, not {value!r}")


def whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) < 2**64:
        raise wrong(name, f"a whole number of at least {least}", value)
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise wrong(name, "True or False", value)
    return bool(value)


def share(name: str, value: Any, most: float, others: str) -> float:
    """`others` are the forms that the parameter may take besides."""
    if not isinstance(value, Real) or not 0 < float(value) <= most:
        raise wrong(name, f"{others}a share above 0 and at most {most}", value)
    return float(value)


def seed(random_state: Any) -> int:
    """A whole number is the seed itself, so that it gives what `--seed` gives."""
    if isinstance(random_state, Integral):
        return whole("random_state", random_state, 0)
    return int(check_random_state(random_state).randint(2**63, dtype=np.int64))


def sample(max_samples: Any, rows: int) -> int:
    if isinstance(max_samples, str) and max_samples == "auto":
        return AUTO_SAMPLES
    if not isinstance(max_samples, Integral):
        count = int(rows * share("max_samples", max_samples, 1, "'auto', a count or "))
        return max(LEAST_SAMPLES, whole("max_samples times the rows", count, 1))
    count = whole("max_samples", max_samples, 1)
    if count > rows:
        # It ends as scikit-learn's does, so that a filter for that warning holds for this one.
        message = (
            f"max_samples ({count}) is above the {rows} rows. max_samples will be set to n_samples for estimation."
        )
        warnings.warn(message, stacklevel=4)
    return max(LEAST_SAMPLES, count)


def weights(sample_weight: Any, rows: int) -> NDArray[np.float64] | None:
    """One number stands for all rows."""
    if sample_weight is None:
        return None
    given = np.asarray(sample_weight, np.float64)
    if given.ndim > 1:
        raise wrong("sample_weight", "of one dimension", given.shape)
    return np.require(given, requirements=["C", "A"]) if given.ndim else np.full(rows, given)


def features(max_features: Any, width: int) -> int | None:
    """None stands for all."""
    if isinstance(max_features, Integral):
        count = whole("max_features", max_features, 1)
    else:
        count = max(1, int(width * share("max_features", max_features, 1, "a count or ")))
    if count > width:
        raise wrong("max_features", f"at most the {width} features of X", max_features)
    return count if count < width else None


def of_forest(settings: dict[str, Any]) -> dict[str, Any]:
    """The parameters that both forests have, from the settings in a model file."""
    return {
        "n_estimators": settings["trees"],
        "max_samples": "auto" if settings["sample"] == AUTO_SAMPLES else settings["sample"],
        "random_state": settings["seed"],
    }
