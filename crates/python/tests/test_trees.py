"""Shapley values, and the forest that scikit-learn's tools are given."""

import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import shap
import skl2onnx
import treelite

from isogrove import IsolationForest

SETTINGS = [{}, {"max_features": 2}, {"bootstrap": True, "max_samples": 40, "contamination": 0.1}]


@pytest.fixture
def singles(rows):
    return rows.astype(np.float32)


@pytest.mark.parametrize("settings", SETTINGS)
def test_scikit_learn_gives_our_scores_gaps_included(singles, settings):
    frame = pd.DataFrame(singles, columns=list("abcde"))
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    ours = IsolationForest(random_state=0, **settings).fit(frame)
    theirs = pickle.loads(pickle.dumps(ours.to_sklearn()))
    np.testing.assert_allclose(theirs.decision_function(frame), ours.decision_function(frame), atol=1e-6)


@pytest.mark.parametrize("settings", SETTINGS)
def test_shapley_values_are_those_of_shap(singles, settings):
    forest = IsolationForest(random_state=0, **settings).fit(singles)
    explainer = shap.TreeExplainer(forest.to_sklearn())
    np.testing.assert_allclose(forest.shap_values(singles[:60]), explainer.shap_values(singles[:60]), atol=1e-5)
    np.testing.assert_allclose(forest.expected_value_, explainer.expected_value, atol=1e-5)


def test_shapley_values_of_a_frame_with_text_add_up(rows):
    frame = pd.DataFrame({"a": rows[:, 0], "town": np.resize(["York", "Leeds", "Hull"], len(rows))})
    forest = IsolationForest(random_state=0).fit(frame)
    lengths = -np.log2(-forest.score_samples(frame)) * 10.244770920119917
    np.testing.assert_allclose(forest.shap_values(frame).sum(axis=1) + forest.expected_value_, lengths)
    with pytest.raises(ValueError, match="text"):
        forest.to_sklearn()
    assert not hasattr(forest, "estimators_")


def test_skl2onnx_and_treelite(singles):
    forest = IsolationForest(n_estimators=5, random_state=0).fit(singles)
    graph = skl2onnx.to_onnx(forest.to_sklearn(), singles[:1], target_opset={"": 17, "ai.onnx.ml": 3})
    found = onnxruntime.InferenceSession(graph.SerializeToString()).run(["scores"], {"X": singles})[0]
    np.testing.assert_allclose(found.ravel(), forest.decision_function(singles), atol=1e-5)
    found = treelite.gtil.predict(treelite.sklearn.import_model(forest.to_sklearn()), singles)
    np.testing.assert_allclose(found.ravel(), -forest.score_samples(singles), atol=1e-5)


@pytest.mark.parametrize("settings", SETTINGS)
def test_each_trees_sample_fills_its_leaves(singles, settings):
    forest = IsolationForest(n_estimators=3, warm_start=True, **settings).fit(singles)
    forest.set_params(n_estimators=6).fit(singles[:1000])
    for tree, sample, features in zip(
        forest.estimators_, forest.estimators_samples_, forest.estimators_features_, strict=True
    ):
        reached = tree.decision_path(singles[sample][:, features]).toarray().sum(axis=0)
        assert np.array_equal(reached, tree.tree_.n_node_samples)


def test_a_new_fit_has_new_trees(rows):
    forest = IsolationForest(n_estimators=2, random_state=0).fit(rows)
    first = forest.estimators_[0].tree_.threshold[0]
    assert forest.fit(rows + 100).estimators_[0].tree_.threshold[0] == pytest.approx(first + 100)
    with pytest.raises(ValueError, match="max_samples changed"):
        forest.set_params(warm_start=True, n_estimators=4, max_samples=16).fit(rows).to_sklearn()
