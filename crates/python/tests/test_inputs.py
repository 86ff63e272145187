"""Every form of the same numbers gives the same scores."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from isogrove import HBOS, Ensemble, ExtendedIsolationForest, IsolationForest

KINDS = [IsolationForest, ExtendedIsolationForest, HBOS, Ensemble]


def read_only(rows):
    rows = rows.copy()
    rows.flags.writeable = False
    return rows


def unaligned(rows):
    return np.frombuffer(b" " + rows.tobytes(), offset=1).reshape(rows.shape)


FORMS = {
    "float32": lambda rows: rows.astype(np.float32),
    "Fortran": np.asfortranarray,
    "Fortran float32": lambda rows: np.asfortranarray(rows, np.float32),
    "integers": lambda rows: rows.astype(np.int32),
    "big-endian": lambda rows: rows.astype(">f8"),
    "strided": lambda rows: np.repeat(np.repeat(rows, 2, 0), 2, 1)[::2, ::2],
    "reversed": lambda rows: rows[::-1, ::-1].astype(np.float32)[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "list": np.ndarray.tolist,
    "pandas": lambda rows: pd.DataFrame(rows, columns=list("abcde")).astype({"a": "Int64"}),
    "polars": lambda rows: pl.DataFrame(rows, schema=list("abcde"), orient="row"),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", FORMS)
def test_forms(kind, form):
    rows = np.random.default_rng(0).normal(scale=500, size=(9000, 5)).round() + 0.0
    given = FORMS[form](rows)
    found, expected = (kind(random_state=0, n_jobs=2).fit(X).decision_function(X) for X in [given, rows])
    assert np.array_equal(found, expected)


def test_names_are_kept_and_checked(rows):
    frame = pd.DataFrame(rows, columns=list("abcde"))
    forest = IsolationForest().fit(frame)
    assert forest.feature_names_in_.tolist() == list("abcde")
    with pytest.raises(ValueError, match="same order"):
        forest.predict(frame[list("edcba")])
    assert not hasattr(forest.fit(rows), "feature_names_in_")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("trains_on_gaps", [False, True])
def test_a_gap_counts_as_the_training_median(rows, kind, dtype, trains_on_gaps):
    rows = rows.astype(dtype)
    gappy = np.where(np.random.default_rng(1).random(rows.shape) < 0.1, np.nan, rows)
    training = gappy if trains_on_gaps else rows
    medians = np.nanmedian(training.astype(np.float64), axis=0)
    filled_training, filled = (np.where(np.isnan(X), medians, X) for X in [training, gappy])
    expected = kind(random_state=0).fit(filled_training).score_samples(filled)
    assert np.array_equal(kind(random_state=0).fit(training).score_samples(gappy), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is in other units elsewhere")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_is_not_copied(dtype, order):
    script = f"""
import resource, numpy as np, isogrove
rows = np.empty((1_000_000, 50), "{dtype}", order="{order}")
np.random.default_rng(0).random(dtype=rows.dtype, out=rows.ravel("K"))
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
isogrove.IsolationForest().fit(rows).score_samples(rows)
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / rows.nbytes)
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 0.5
