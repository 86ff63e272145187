"""Frames as they come: reasons, categories, updates, and what a pickle reveals."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import isogrove
from isogrove import HBOS, AutoDetector, Ensemble, ExtendedIsolationForest, IsolationForest

ORDERS = Path(__file__).parents[3] / "datasets/orders.csv"
# As scripts/make_orders.py makes them.
MISTAKES = [137, 402, 655, 910, 1204, 1377, 1630, 1858]
READERS = {
    "pandas": lambda: pd.read_csv(ORDERS),
    "pandas with types": lambda: pd.read_csv(ORDERS, parse_dates=["placed", "shipped"], dtype={"city": "category"}),
    "polars": lambda: pl.read_csv(ORDERS, infer_schema_length=None),
    "polars with types": lambda: pl.read_csv(ORDERS, infer_schema_length=None, try_parse_dates=True),
}


@pytest.mark.parametrize("reader", READERS)
def test_a_frame_gives_the_findings_of_its_file(reader, command, tmp_path):
    orders = READERS[reader]()
    detector = AutoDetector().fit(orders)
    command(f"--input {ORDERS}")
    ranked = pd.read_csv(tmp_path / "results.csv").sort_values("PointID")

    assert np.flatnonzero(detector.predict(orders) == -1).tolist() == MISTAKES
    np.testing.assert_allclose(-detector.score_samples(orders), ranked.AnomalyScore, atol=1e-6)
    reasons = detector.reasons(orders)
    assert type(reasons) is type(orders)
    said = dict(zip(reasons["PointID"], reasons["Reason"], strict=True))
    assert sorted(said) == MISTAKES
    assert said[402] == "city 'Nwe York' occurs once; 'New York' is common"
    assert [line.split()[0] for line in detector.left_out_] == ["order_id"]


def test_a_loaded_model_finds_its_columns_by_name(command, tmp_path):
    orders = pd.read_csv(ORDERS)
    command(f"fit --input {ORDERS} --model m.iso")
    detector = isogrove.load(tmp_path / "m.iso")
    shuffled = orders[orders.columns[::-1]].assign(extra=1)

    assert np.flatnonzero(detector.predict(shuffled) == -1).tolist() == MISTAKES
    with pytest.raises(ValueError, match="price"):
        detector.predict(orders.drop(columns="price"))


def test_check_names_the_column_that_changed():
    orders = pd.read_csv(ORDERS)
    detector, batch = AutoDetector().fit(orders[::2]), orders[1::2]
    assert detector.check(batch).verdict == "pass"
    found = detector.check(batch.assign(quantity=0))
    assert found.verdict == "fail"
    assert [column.name for column in found.columns if column.verdict == "fail"] == ["quantity"]


@pytest.mark.parametrize("kind", [AutoDetector, IsolationForest])
def test_each_category_has_its_own_normal(kind):
    heights = np.random.default_rng(0).normal(size=600) + np.repeat([20, 200], 300)
    plants = pd.DataFrame({"species": np.repeat(["moss", "reed"], 300), "height": heights})
    detector = kind(random_state=0).fit(plants, category="species")
    new = pd.DataFrame({"species": ["moss", "reed", "moss", "reed"], "height": [20.1, 200.1, 200.1, 20.1]})
    assert detector.predict(new).tolist() == [1, 1, -1, -1]


def test_partial_fit_is_the_command_update(rows, command, tmp_path):
    first, second = (pd.DataFrame(part, columns=list("abcde")) for part in [rows[:2000], rows[2000:] + 1])
    first.to_csv(tmp_path / "first.csv", index=False)
    second.to_csv(tmp_path / "second.csv", index=False)
    command("fit --input first.csv --model m.iso --updatable")
    command("update --input second.csv --model m.iso")

    detector = AutoDetector().partial_fit(first).partial_fit(second)
    np.testing.assert_array_equal(
        detector.score_samples(second), isogrove.load(tmp_path / "m.iso").score_samples(second)
    )
    with pytest.raises(ValueError, match="updatable"):
        pickle.loads(pickle.dumps(AutoDetector().fit(first))).partial_fit(second)


@pytest.mark.parametrize("kind", [AutoDetector, IsolationForest, HBOS])
def test_a_pickle_holds_rows_only_if_asked(kind, rows):
    def rows_in(detector):
        stored = pickle.dumps(detector)
        return sum(row.tobytes() in stored for row in rows[::10])

    assert rows_in(kind().fit(rows)) == 0
    assert rows_in(kind().fit(rows, updatable=True)) == len(rows[::10])


def test_a_pickle_holds_no_rare_text():
    assert b"Nwe York" not in pickle.dumps(AutoDetector().fit(pd.read_csv(ORDERS)))


@pytest.mark.parametrize("kind", [IsolationForest, ExtendedIsolationForest, Ensemble, HBOS])
def test_every_general_detector_scores_every_row_of_a_raw_frame(kind):
    orders = pd.read_csv(ORDERS)
    detector = kind(random_state=0).fit(orders)
    assert np.isfinite(detector.score_samples(orders)).all()
    assert detector.features_["city"] == "category"
    assert detector.features_["placed"] == "date"


def test_too_large_a_forest_is_a_memory_error():
    with pytest.raises(MemoryError):
        IsolationForest(n_estimators=1_000_000, max_samples=1.0).fit(np.arange(200_000.0).reshape(-1, 2))
