"""Pickles that earlier releases wrote still open whole, and score as they did then. Never regenerate one."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

HERE = Path(__file__).parent
CLASSES = ["IsolationForest", "ExtendedIsolationForest", "Ensemble", "HBOS", "Copula", "FusionRP"]


@pytest.mark.parametrize("name", CLASSES)
def test_a_released_pickle_scores_as_it_did(name):
    detector = pickle.loads((HERE / f"fixtures/v1-{name}.pickle").read_bytes())
    then = json.loads((HERE / f"fixtures/v1-{name}.json").read_text())
    rows = pd.read_csv(HERE / "../../cli/tests/fixtures/models/rows.csv").astype(float) + 1
    if name != "FusionRP":
        rows.iloc[0, 0] = np.nan

    for own in [detector, pickle.loads(pickle.dumps(detector))]:
        assert own.get_params().items() >= then["parameters"].items()
        assert own.offset_ == then["offset"]
        assert own.score_samples(rows).tolist() == then["scores"]
        assert own.predict(rows).tolist() == then["labels"]
        assert own.check(rows).rows == len(rows)
        assert name == "FusionRP" or own.explain(rows).shape == rows.shape
    assert clone(detector).fit(rows).n_features_in_ == 2
