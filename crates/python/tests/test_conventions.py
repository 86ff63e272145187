"""What code that was written for scikit-learn relies on."""

import doctest
import inspect
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
import sklearn.ensemble
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import isogrove
from isogrove import HBOS, Ensemble, ExtendedIsolationForest, IsolationForest


def expected_failures(estimator):
    why = "with 'auto', predict has a threshold for new rows, and fit_predict one for training rows"
    checks = {HBOS: ["check_outliers_fit_predict", "check_outliers_train"], Ensemble: ["check_outliers_fit_predict"]}
    failures = dict.fromkeys(checks.get(type(estimator), []) if estimator.contamination == "auto" else [], why)
    if type(estimator) in (ExtendedIsolationForest, Ensemble):
        for form in ["dense", "sparse"]:
            failures[f"check_sample_weight_equivalence_on_{form}_data"] = (
                "it shuffles the rows, which changes the draws"
            )
    return failures


@parametrize_with_checks(
    [
        IsolationForest(),
        ExtendedIsolationForest(),
        *(kind(contamination=share) for kind in [HBOS, Ensemble] for share in ["auto", 0.1]),
    ],
    expected_failed_checks=expected_failures,
)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [IsolationForest, ExtendedIsolationForest, HBOS, Ensemble])
def test_an_obvious_outlier_in_a_small_table_is_flagged(kind):
    rows = np.random.default_rng(0).normal(size=(60, 4))
    rows[7] = 12
    assert kind(random_state=0).fit_predict(rows)[7] == -1


def test_the_example_in_the_manual(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python")[1].split("```")[0], names := {})
    assert (isogrove.load("forest.iso").predict(names["X"]) == names["labels"]).all()


def test_the_example_in_the_docstring():
    assert doctest.testmod(isogrove) == (0, 4)


def test_the_parameters_are_those_of_scikit_learn_and_mode():
    ours, theirs = (inspect.signature(kind).parameters for kind in [IsolationForest, sklearn.ensemble.IsolationForest])
    assert {name: ours[name].default for name in ours if name != "mode"} == {n: theirs[n].default for n in theirs}


@pytest.mark.parametrize(
    "settings", [{}, {"max_features": 2}, {"max_features": 0.3}, {"max_samples": 0.02}, {"bootstrap": True}]
)
def test_scores_are_near_those_of_scikit_learn(rows, settings):
    ours, theirs = (
        kind(n_estimators=600, random_state=0, **settings).fit(rows)
        for kind in [IsolationForest, sklearn.ensemble.IsolationForest]
    )
    assert (ours.offset_, ours.max_samples_) == (theirs.offset_, theirs.max_samples_)
    assert np.abs(ours.score_samples(rows) - theirs.score_samples(rows)).mean() < 0.008


def test_contamination_sets_the_share_that_is_flagged(rows):
    forest = IsolationForest(contamination=0.01, random_state=0)
    assert np.flatnonzero(forest.fit_predict(rows) == -1).tolist() == list(range(30))
    assert np.array_equal(forest.decision_function(rows), forest.score_samples(rows) - forest.offset_)


def test_warm_start_adds_trees_and_keeps_the_earlier_ones(rows):
    def path_sum(forest):
        return -np.log2(-forest.score_samples(rows)) * forest.n_estimators

    forest = IsolationForest(n_estimators=30, warm_start=True, random_state=1).fit(rows)
    first = path_sum(forest)
    forest.set_params(n_estimators=50).fit(rows + 1)
    whole, start = (path_sum(IsolationForest(n_estimators=n, random_state=1).fit(rows + 1)) for n in [50, 30])
    np.testing.assert_allclose(path_sum(forest), first + whole - start)

    with pytest.warns(UserWarning, match="does not fit new trees"):
        forest.fit(rows)
    with pytest.raises(ValueError, match="n_estimators"):
        forest.set_params(n_estimators=10).fit(rows)


def test_random_state(rows):
    def scores(state):
        return IsolationForest(random_state=state).fit(rows).score_samples(rows[:50]).tolist()

    assert scores(3) == scores(np.int64(3)) != scores(4)
    assert scores(np.random.RandomState(0)) == scores(np.random.RandomState(0))
    assert scores(None) != scores(None)


def test_a_search_over_a_pipeline_in_other_processes(rows):
    labels = np.where(np.arange(len(rows)) < 30, -1, 1)
    pipeline = make_pipeline(StandardScaler(), IsolationForest(random_state=0, n_jobs=2))
    search = GridSearchCV(pipeline, {"isolationforest__n_estimators": [1, 100]}, scoring="roc_auc", n_jobs=2)
    search.set_params(cv=[(np.arange(0, 3000, 2), np.arange(1, 3000, 2))]).fit(rows, labels)
    assert search.best_score_ > 0.999


def test_pickle_joblib_and_clone(rows, tmp_path):
    forest = IsolationForest(contamination=0.2, random_state=0).fit(rows)
    joblib.dump(forest, tmp_path / "forest")
    for copy in [pickle.loads(pickle.dumps(forest)), joblib.load(tmp_path / "forest"), clone(forest).fit(rows)]:
        assert np.array_equal(copy.decision_function(rows), forest.decision_function(rows))
    with pytest.raises(NotFittedError):
        clone(forest).predict(rows)


def test_verbose_reports_on_standard_error(rows, capsys):
    IsolationForest(verbose=1).fit(rows)
    assert "100 trees on 256 rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_estimators", 0),
        ("n_estimators", 2.5),
        ("max_samples", "all"),
        ("max_samples", 1.5),
        ("contamination", 0.7),
        ("max_features", 6),
        ("bootstrap", "yes"),
        ("n_jobs", 0),
        ("random_state", -1),
        ("mode", "fast"),
    ],
)
def test_a_wrong_parameter_is_named(rows, name, value):
    with pytest.raises(ValueError, match=name):
        IsolationForest(**{name: value}).fit(rows)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_pickle_protocol(rows, protocol):
    forest = IsolationForest().fit(rows, None, None)
    assert np.array_equal(pickle.loads(pickle.dumps(forest, protocol)).score_samples(rows), forest.score_samples(rows))


def test_bootstrap_flags_as_many_rows_of_a_small_table_as_in_scikit_learn(rows):
    ours, theirs = (
        np.mean([kind(bootstrap=True, random_state=seed).fit_predict(rows[30:130]) < 0 for seed in range(6)])
        for kind in [IsolationForest, sklearn.ensemble.IsolationForest]
    )
    assert ours == pytest.approx(theirs, abs=0.04)
