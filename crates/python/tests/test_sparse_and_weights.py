"""Sparse rows score as dense ones, and weighted rows as repeated ones."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from isogrove import HBOS, AutoDetector, Copula, Ensemble, ExtendedIsolationForest, FusionRP, IsolationForest

GENERAL = [IsolationForest, ExtendedIsolationForest, HBOS, Ensemble, AutoDetector]


def mostly_zeros(shape, density):
    rng = np.random.default_rng(0)
    return np.where(rng.random(shape) < density, rng.normal(size=shape), 0).astype(np.float32)


def with_long_indices(rows):
    matrix = scipy.sparse.csr_array(rows, dtype=np.float64)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


@pytest.mark.parametrize(
    "form", [scipy.sparse.csr_matrix, scipy.sparse.csc_array, scipy.sparse.coo_array, with_long_indices]
)
@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_sparse_forest_is_the_dense_one(form, has_gaps):
    rows = mostly_zeros((1500, 200), 0.03)
    new = rows[:200].copy()
    new[3, 5], new[4, 6] = np.nan, np.inf
    rows[::50, 5] = np.nan if has_gaps else 1
    sparse, dense = (IsolationForest(contamination=0.1, random_state=0).fit(X) for X in [form(rows), rows])
    assert np.array_equal(sparse.decision_function(form(new)), dense.decision_function(new))
    assert np.array_equal(sparse.shap_values(form(new)), dense.shap_values(new))
    assert sparse._engine.__reduce__() == dense._engine.__reduce__()


def test_so_is_a_wide_one_whose_rows_are_sampled():
    rows = mostly_zeros((1100, 33_000), 0.001)
    sparse, dense = (IsolationForest(n_estimators=5, random_state=0).fit(X) for X in [with_long_indices(rows), rows])
    assert np.array_equal(sparse.score_samples(with_long_indices(rows)), dense.score_samples(rows))
    assert pickle.loads(pickle.dumps(sparse)).score_samples(rows[:9]).tolist() == dense.score_samples(rows[:9]).tolist()


@pytest.mark.parametrize("kind", GENERAL)
def test_every_general_detector_takes_sparse_rows_and_updates(kind):
    rows = mostly_zeros((700, 12), 0.3)
    sparse, dense = (kind(random_state=0).partial_fit(X).partial_fit(X[:99]) for X in [with_long_indices(rows), rows])
    assert np.array_equal(sparse.decision_function(with_long_indices(rows)), dense.decision_function(rows))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_follows_the_entries():
    script = """
import pickle, re, numpy as np, scipy.sparse, isogrove
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
rows = scipy.sparse.random(20_000, 50_000, 0.0002, "csr", random_state=np.random.default_rng(0))
rows.data[0] = np.nan
before = peak()
pickle.dumps(isogrove.IsolationForest(contamination=0.1).fit(rows))
print(peak() - before)
"""
    # Even the 1,024 rows that the model keeps would take 390 MiB if they were dense.
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 150


def test_one_hot_and_tf_idf_in_a_pipeline():
    frame = pd.DataFrame({"town": np.resize(list("abcdefg"), 300), "note": np.resize(["all well", "well done"], 300)})
    frame.loc[7] = "z", "smoke in the engine room"
    encode = make_column_transformer((OneHotEncoder(), ["town"]), (TfidfVectorizer(), "note"), sparse_threshold=1)
    assert make_pipeline(encode, IsolationForest(random_state=0)).fit(frame).score_samples(frame).argmin() == 7


def test_a_malformed_sparse_matrix_is_refused():
    matrix = scipy.sparse.csr_array(np.eye(4))
    matrix.indices[2] = 9
    with pytest.raises(ValueError, match="outside its shape"):
        IsolationForest().fit(matrix)


def as_frame(rows):
    towns = np.array(["York", "Leeds", "Hull"])[(rows[:, 2] > 0).astype(int) + (rows[:, 2] > 1)]
    return pd.DataFrame({"a": np.where(rows[:, 3] > 1.5, np.nan, rows[:, 0]), "b": rows[:, 1], "town": towns})


@pytest.mark.parametrize("kind", GENERAL)
@pytest.mark.parametrize("form", [np.asarray, np.float32, as_frame, scipy.sparse.csr_array])
@pytest.mark.parametrize("contamination", ["auto", 0.1])
def test_whole_weights_repeat_rows(rows, kind, form, contamination):
    rows, weights = rows[:400], np.random.default_rng(1).integers(0, 4, 400)
    weighted = kind(contamination=contamination, random_state=0).fit(form(rows), None, weights)
    repeated = kind(contamination=contamination, random_state=0).fit(form(rows.repeat(weights, axis=0)))
    assert np.array_equal(weighted.decision_function(form(rows)), repeated.decision_function(form(rows)))


@pytest.mark.parametrize("detector", [Copula(), FusionRP(entities=True)])
def test_so_they_do_in_the_special_detectors(detector):
    rng = np.random.default_rng(0)
    sizes = rng.geometric(0.05, 500)
    first = rng.binomial(sizes, rng.beta(4, 4, 500))
    rows, weights = np.column_stack([first, sizes - first]).astype(float), rng.integers(0, 3, 500)
    assert detector.fit(rows, None, weights).model_ == detector.fit(rows.repeat(weights, axis=0)).model_


def test_so_they_do_by_category_and_in_a_frame_that_is_read_in_batches():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((130_000, 100), np.float32)).rename(columns=str)
    frame["shop"], weights = np.resize(["a", "b"], len(frame)), rng.integers(0, 3, len(frame))
    weighted = IsolationForest(n_estimators=5, random_state=0).fit(frame, None, weights, category="shop")
    repeated = IsolationForest(n_estimators=5, random_state=0).fit(
        frame.loc[frame.index.repeat(weights)], category="shop"
    )
    assert np.array_equal(weighted.score_samples(frame[:99]), repeated.score_samples(frame[:99]))


def test_small_weights_count_by_their_ratios(rows):
    def scores(weights):
        return IsolationForest(random_state=0).fit(rows, None, weights).score_samples(rows[:30])

    assert np.array_equal(scores(np.full(len(rows), 1 / 4096)), scores(None))
    assert scores(np.where(np.arange(len(rows)) < 30, 0.5, 0.005)).mean() > scores(None).mean() + 0.1


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [1, np.nan, 1], [0, 0, 0], [[1], [1], [1]]])
def test_wrong_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        IsolationForest().fit(np.eye(3), sample_weight=weights)
