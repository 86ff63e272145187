"""Python and the command line agree, and open each other's models."""

import json

import numpy as np
import polars as pl
import pytest

import isogrove
from isogrove import HBOS, Copula, Ensemble, ExtendedIsolationForest, FusionRP, IsolationForest

CASES = {
    "iforest --trees 40 --sample 100 --seed 7": IsolationForest(n_estimators=40, max_samples=100, random_state=7),
    "extended --extension-level 1 --seed 7": ExtendedIsolationForest(extension_level=1, random_state=7),
    "ensemble --seed 7": Ensemble(random_state=7),
    "hbos --bins sqrt": HBOS(bins="sqrt"),
    "copula --family frank --level 0.1": Copula(family="frank", level=0.1),
    "fusionrp --entities": FusionRP(entities=True),
}


@pytest.fixture
def frame(tmp_path):
    random = np.random.default_rng(0)
    counts = 1.0 + random.poisson(random.pareto(2, (2000, 1)) * [3, 5])
    frame = pl.DataFrame(counts, schema=["x", "y"], orient="row")
    frame.write_csv(tmp_path / "rows.csv")
    return frame


@pytest.mark.parametrize("options", CASES)
def test_models_pass_both_ways(options, frame, command, tmp_path):
    def scored(model):
        command(f"score --input rows.csv --model {model} --output scores.parquet --summary s.json")
        flagged = json.loads((tmp_path / "s.json").read_text())["flagged"]
        return (-pl.read_parquet(tmp_path / "scores.parquet")["AnomalyScore"]).to_list(), flagged

    def answers(detector):
        return detector.score_samples(frame).tolist(), (detector.predict(frame) == -1).sum()

    ours = CASES[options].fit(frame)
    ours.save(tmp_path / "python.iso")
    command(f"fit --input rows.csv --model command.iso --detector {options}")
    theirs = type(ours).load(tmp_path / "command.iso")
    assert answers(ours) == scored("python.iso")
    assert answers(theirs) == scored("command.iso")
    assert answers(ours)[0] == answers(theirs)[0]
    assert (theirs.get_params(), theirs.feature_names_in_.tolist()) == (ours.get_params(), ["x", "y"])
    assert theirs.check(frame) == ours.check(frame)


@pytest.mark.parametrize("kind", [IsolationForest, ExtendedIsolationForest, HBOS, Ensemble])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_long_table_is_sampled_as_the_command_line_does(kind, has_gaps, command, tmp_path):
    rows = np.random.default_rng(0).normal(size=(300_000, 2)).astype(np.float32)
    rows[::7, 0] *= np.nan if has_gaps else 1
    np.save(tmp_path / "rows.npy", rows)
    command(f"--input rows.npy --detector {kind._name} --missing median --output ranked.parquet")
    expected = pl.read_parquet(tmp_path / "ranked.parquet").sort("PointID")["AnomalyScore"].to_numpy()
    assert np.array_equal(-kind(random_state=42).fit(rows).score_samples(rows), expected)


@pytest.mark.parametrize("kind", [IsolationForest, ExtendedIsolationForest, HBOS, Ensemble])
def test_explain_and_check(rows, kind):
    detector = kind(random_state=0).fit(rows[30:2000])
    assert detector.explain([[0, 0, 0, 9, 0], [0, -9, 0, 0, 0]]).argmax(axis=1).tolist() == [3, 1]
    assert detector.check(rows[2000:]).verdict == "pass"
    shifted = detector.check(rows[2000:] + 3)
    assert (shifted.verdict, shifted.rows, shifted.fraction) == ("fail", 1000, shifted.flagged / 1000)


def test_what_cannot_be_done_says_why(frame, command, tmp_path):
    with pytest.raises(ValueError, match="two features"):
        Copula().fit(np.eye(3))
    with pytest.raises(ValueError, match="does not apply to fusionrp"):
        FusionRP(entities=True).fit(frame).explain(frame)

    command("fit --input rows.csv --model m.iso --detector hbos")
    assert isinstance(isogrove.load(tmp_path / "m.iso"), HBOS)
    with pytest.raises(ValueError, match="holds HBOS"):
        IsolationForest.load(tmp_path / "m.iso")
    with pytest.raises(ValueError, match="not an isogrove model"):
        isogrove.load(tmp_path / "rows.csv")
    with pytest.raises(FileNotFoundError, match="absent"):
        isogrove.load(tmp_path / "absent")
    with pytest.raises(FileExistsError, match="not a model"):
        HBOS().fit(frame).save(tmp_path / "rows.csv")


def test_a_model_with_categories_scores_alike_on_both_sides(frame, command, tmp_path):
    frame = frame.with_columns(kind=pl.Series(["a", "b"] * 1000))
    frame.write_csv(tmp_path / "kinds.csv")
    command("fit --input kinds.csv --model m.iso --category kind")
    command("score --input kinds.csv --model m.iso --output scores.csv")
    scores = -isogrove.load(tmp_path / "m.iso").score_samples(frame)
    np.testing.assert_allclose(scores, pl.read_csv(tmp_path / "scores.csv")["AnomalyScore"], atol=1e-6)


def test_a_batch_with_gaps_fails_a_check_on_both_sides(frame, command, tmp_path):
    forest = IsolationForest(random_state=0).fit(frame.to_numpy())
    forest.save(tmp_path / "m.iso")
    batch = frame.to_numpy().copy()
    batch[:900, 0] = np.nan
    for detector in [forest, isogrove.load(tmp_path / "m.iso")]:
        assert [column.verdict for column in detector.check(batch).columns] == ["fail", "pass"]
        skipping = detector.check(batch, missing="skip")
        assert (skipping.verdict, skipping.unscored) == ("fail", 900)
        assert detector.check(batch, missing="median").unscored == 0
    np.save(tmp_path / "batch.npy", batch)
    command("check --input batch.npy --model m.iso --missing skip --fail 1 --summary s.json")
    assert json.loads((tmp_path / "s.json").read_text())["unscored"] == 900


@pytest.mark.parametrize("kind", [IsolationForest, ExtendedIsolationForest, HBOS, Ensemble])
def test_an_infinity_is_as_odd_as_the_farthest_number(rows, kind):
    detector = kind(random_state=0).fit(rows)
    infinite = np.array([[np.inf], [-np.inf]]).repeat(rows.shape[1], axis=1)
    assert detector.predict(infinite).tolist() == [-1, -1]
    assert np.array_equal(detector.explain(infinite), detector.explain(np.nan_to_num(infinite)))


def test_a_failed_fit_leaves_the_earlier_one_whole(frame):
    copula = Copula(contamination=0.3).fit(frame)
    before = copula.predict(frame)
    with pytest.raises(ValueError, match="two features"):
        copula.fit(frame.with_columns(z=pl.col("x") + 1))
    assert np.array_equal(copula.predict(frame), before)
