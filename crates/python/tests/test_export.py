"""An export gives the model's scores in the real onnxruntime, DuckDB, SQLite and PostgreSQL."""

import csv
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg
import pytest

from isogrove import HBOS, AutoDetector, IsolationForest

LEVELS = ["Leeds", "it's", 'a "b"', "back\\", "'); DROP TABLE data; --", "Zürich", "None"]
TYPES = {
    'odd "name" \\': "DOUBLE PRECISION",
    "select": "INTEGER",
    "Town": "TEXT",
    "paid": "BOOLEAN",
    "when": "TIMESTAMP",
    "opens": "TIME",
    "shop": "TEXT",
}


@pytest.fixture(scope="module")
def postgres():
    """A server of our own, which listens only on a socket in its folder."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or Path(shutil.which("initdb")).parent
    owner = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)

        def run(program, *words):
            subprocess.run([programs / program, "-D", "data", *words], cwd=folder, user=owner, check=True)

        run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C")
        run("pg_ctl", "-l", "log", "-o", f"-c listen_addresses= -c fsync=off -k {folder}", "start")
        try:
            yield {"host": folder, "user": "test", "dbname": "postgres"}
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def query(request):
    """Makes the table `data`, with a column `id` besides, and gives the scores in its order."""

    def run(path, types, rows):
        if request.param == "postgres":
            database, mark = psycopg.connect(**request.getfixturevalue("postgres")), "%s"
        else:
            database, mark = {"duckdb": duckdb, "sqlite": sqlite3}[request.param].connect(":memory:"), "?"
        columns = ", ".join('"{}" {}'.format(name.replace('"', '""'), kind) for name, kind in types.items())
        with closing(database):
            cursor = database.cursor()
            cursor.execute(f"CREATE TEMPORARY TABLE data (id INTEGER, {columns})")
            marks = ", ".join(len(rows) * [f"({', '.join((len(types) + 1) * [mark])})"])
            cursor.execute(f"INSERT INTO data VALUES {marks}", [x for at, row in enumerate(rows) for x in (at, *row)])
            found = cursor.execute(path.read_bytes().decode()).fetchall()
            assert [column[0] for column in cursor.description] == ["id", "AnomalyScore"]
        return np.array([score for _, score in sorted(found)], float)

    return run


def run_onnx(path, inputs):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(None, inputs)[0]


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


@pytest.fixture(scope="module")
def edges():
    """A forest, and rows on and beside its thresholds, with gaps and infinities."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 3)) * [1, 1e-9, 1e12]
    forest = IsolationForest(n_estimators=40, random_state=0).fit(rows)
    probes = [[np.nan, 0, 0], [0, np.inf, np.nan], [-np.inf, 0, 1e300]]
    for tree in (own.tree_ for own in forest.estimators_):
        for node in [0, 1, 2]:
            at = tree.threshold[node]
            for value in [np.nextafter(at, -np.inf), at, np.nextafter(at, np.inf)]:
                probes.append(np.where(np.arange(3) == tree.feature[node], value, rows[len(probes)]))
    return forest, np.array(probes)


def test_onnx_on_and_beside_thresholds(edges, tmp_path):
    forest, probes = edges
    forest.export(tmp_path / "m.onnx")
    assert_same(run_onnx(tmp_path / "m.onnx", {"X": probes}), -forest.score_samples(probes))


def test_sql_on_and_beside_thresholds(edges, query, tmp_path):
    forest, probes = edges
    forest.export(tmp_path / "m.sql", keep="id")
    found = query(tmp_path / "m.sql", dict.fromkeys(["f0", "f1", "f2"], "DOUBLE PRECISION"), probes.tolist())
    assert_same(found, -forest.score_samples(probes))


@pytest.mark.parametrize(("trees", "sample"), [(2100, 4), (2, 30_000), (3, 2)])
def test_many_trees_deep_ones_and_bare_leaves(trees, sample, query, tmp_path):
    rows = np.random.default_rng(0).random((30_000, 2))
    frame = pd.DataFrame(rows, columns=["a", "b"]).assign(c=rows[:, 0] > 0.9)
    forest = IsolationForest(n_estimators=trees, max_samples=sample, random_state=0).fit(frame)
    forest.export(tmp_path / "m.sql", keep="id")
    forest.export(tmp_path / "m.onnx")
    types, new = {"a": "DOUBLE PRECISION", "b": "DOUBLE PRECISION", "c": "BOOLEAN"}, frame[:30]
    assert_same(query(tmp_path / "m.sql", types, new.to_numpy(object).tolist()), -forest.score_samples(new))
    assert_same(run_onnx(tmp_path / "m.onnx", {"X": new.to_numpy(float)}), -forest.score_samples(new))


def orders(count, seed, years):
    rng = np.random.default_rng(seed)
    times = pd.to_datetime(rng.integers(*((np.array(years) - 1970) * 31_557_600), count), unit="s")
    columns = [
        rng.lognormal(size=count).tolist(),
        rng.choice([-200, *range(20)], count).tolist(),
        rng.choice(LEVELS, count, p=[0.4, 0.2, 0.1, 0.1, 0.1, 0.05, 0.05]).tolist(),
        (rng.random(count) < 0.8).tolist(),
        [str(time) for time in times],
        [f"{time:%H:%M:%S}" for time in times[::-1]],
        rng.choice(["north", "o'south"], count).tolist(),
    ]
    rows = [list(row) for row in zip(*columns, strict=True)]
    for row in rows[::15]:
        row[0] = None
    return rows


def new_orders():
    rows = orders(150, 1, [1960, 2030]) + orders(150, 2, [2023, 2025])
    for at in range(len(TYPES)):
        rows[at + 1][at] = None
    for row, town in zip(rows[20:], ["York", " Leeds\t", "leeds", "", "NA", "Null", "n/A"], strict=False):
        row[2] = town
    rows[30][6], rows[31][6] = "west", " north "
    rows[32][4], rows[33][4] = "2024-02-29 23:59:59.5", "2000-03-01 00:00:00"
    return rows


@pytest.fixture
def exported(command, tmp_path):
    """Fits with the command line, exports both forms, and gives the scores of `score`."""

    def run(rows, options):
        for name, table in [("old.csv", orders(1500, 0, [2023, 2025])), ("new.csv", rows)]:
            with open(tmp_path / name, "w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([TYPES, *table])
        command(f"fit --input old.csv --model m.iso --detector iforest --trees 20 --missing-value=-200 {options}")
        command("export --model m.iso --output m.sql --keep id")
        command("export --model m.iso --output m.onnx")
        command("score --input new.csv --model m.iso --output scores.parquet")
        scores = pd.read_parquet(tmp_path / "scores.parquet").set_index("PointID")["AnomalyScore"]
        return scores.reindex(range(len(rows))).to_numpy()

    return run


OPTIONS = ["", "--missing median", "--missing skip", "--category shop"]


@pytest.mark.parametrize("options", OPTIONS)
def test_sql_of_every_kind_of_column(options, exported, query, tmp_path):
    expected = exported(new_orders(), options)
    assert np.isfinite(expected).mean() > 0.8
    assert_same(query(tmp_path / "m.sql", TYPES, new_orders()), expected)


@pytest.mark.parametrize("options", OPTIONS)
def test_onnx_of_every_kind_of_column(options, exported, tmp_path):
    expected, frame = exported(new_orders(), options), pd.DataFrame(new_orders(), columns=list(TYPES))
    frame["when"] = (pd.to_datetime(frame["when"], format="ISO8601") - pd.Timestamp(0)).dt.total_seconds()
    frame["opens"] = pd.to_timedelta(frame["opens"]).dt.total_seconds() / 3600
    text = pd.concat([frame.pop(name).fillna("").str.strip() for name in ["Town", "shop"]], axis=1)
    inputs = {"X": frame.astype(float).to_numpy(), "text": text.to_numpy(object)}
    assert_same(run_onnx(tmp_path / "m.onnx", inputs), expected)


@pytest.mark.parametrize("options", ["", "--missing skip"])
def test_sql_of_columns_that_were_imported_as_text(options, exported, query, tmp_path):
    understood = {
        0: ["", "NA", "oops", "12 kg", "---", " 1.5 ", "-2e-3", "+.5", "inf", "-Infinity", "#DIV/0!", "-200.0"],
        3: ["YES", "f", "1", "ture", "?"],
        4: ["2024-02-30", "soon", "2024-03-05", "2024/03/05", "20240305", "2024-03-05T07:30+02:00", "1709600000"],
        5: ["9:30", "13:30", "noon"],
    }
    beyond = {0: ["$5", "CHF 5", "12%", "(2)"], 4: ["25 March 2024"], 5: ["1:30 PM"]}
    base = [str(cell) for cell in orders(2, 3, [2023, 2025])[1]]
    rows, others = (
        [[*base[:at], cell, *base[at + 1 :]] for at, cells in kind.items() for cell in cells]
        for kind in [understood, beyond]
    )
    expected = [*exported(rows, options), *len(others) * [np.nan]]
    assert_same(query(tmp_path / "m.sql", dict.fromkeys(TYPES, "TEXT"), rows + others), expected)


def test_sql_names_its_table_and_fails_without_a_column(rows, tmp_path):
    frame = pd.DataFrame(rows, columns=list("abcde"))
    IsolationForest(n_estimators=2).fit(frame).export(tmp_path / "m.sql", table='main.my "table"')
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql('my "table"', database)
        assert list(pd.read_sql((tmp_path / "m.sql").read_text(), database)) == [*"abcde", "AnomalyScore"]
        frame.drop(columns="c").to_sql('my "table"', database, if_exists="replace")
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            database.execute((tmp_path / "m.sql").read_text())


def test_an_export_holds_no_row_and_no_rare_level(rows, tmp_path):
    frame = pd.DataFrame({"a": rows[:, 0], "town": ["Rarely", *["York"] * 999, *["Leeds"] * 2000]})
    forest = IsolationForest(random_state=0).fit(frame, updatable=True)
    forest.export(tmp_path / "m.sql")
    forest.export(tmp_path / "m.onnx")
    sql, graph = (tmp_path / "m.sql").read_text(), (tmp_path / "m.onnx").read_bytes()
    assert "York" in sql and "Rarely" not in sql and b"York" in graph and b"Rarely" not in graph
    assert not np.isin(frame["a"], [float(number) for number in re.findall(r"-?\d\.\d+e-?\d+", sql)]).any()
    assert not any(value.tobytes() in graph for value in rows[:300, 0])


def test_what_cannot_be_reproduced_is_refused(rows, command, tmp_path):
    for detector in [AutoDetector(), HBOS()]:
        with pytest.raises(ValueError, match="plain isolation forest"):
            detector.fit(rows).export(tmp_path / "m.onnx")
    with pytest.raises(ValueError, match="as ONNX"):
        IsolationForest().fit(rows.reshape(6, -1)).export(tmp_path / "m.sql")
    with pytest.raises(ValueError, match=r"\.onnx or \.sql"):
        IsolationForest().fit(rows).export(tmp_path / "m.txt")
    assert not list(tmp_path.iterdir())
    AutoDetector().fit(rows).save(tmp_path / "m.iso")
    with pytest.raises(subprocess.CalledProcessError) as failure:
        command("export --model m.iso --output m.sql")
    assert "--detector iforest" in failure.value.stderr
