"""Writes the workbooks, parts and annotated files here. Needs openpyxl, xlwt, pandas and pyarrow."""

import datetime
import decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlwt

HERE = Path(__file__).parent
ROWS = [
    [datetime.datetime(2024, 3, 1 + n, 6 * (n % 2)), ["north", 'a, "b"'][n % 2], 1.25 + n, n % 3 == 0] for n in range(8)
]
HEADER = ["day", "site", "depth", "wet"]

book = openpyxl.Workbook()
book.active.title = "Cover"
for line in [["Survey"], ["Author", "Nobody"], ["Version", 2]]:
    book.active.append(line)
sheet = book.create_sheet("Readings")
sheet["B1"] = "Depths in March"
for row, cells in enumerate([HEADER, *ROWS[:4], [], *ROWS[4:], [], ["Total", None, 38]], start=3):
    for column, cell in enumerate(cells, start=2):
        sheet.cell(row, column, cell)
other = book.create_sheet("Other")
for line in [["x"], [1], [5], [2.5]]:
    other.append(line)
stray = book.create_sheet("Stray")
stray["A1"] = stray["XFD1048576"] = 1
book.save(HERE / "book.xlsx")

old = xlwt.Workbook()
sheet = old.add_sheet("Readings")
for row, cells in enumerate([HEADER, *ROWS[:4], [], *ROWS[4:]]):
    for column, cell in enumerate(cells):
        sheet.write(row, column, cell, xlwt.easyxf(num_format_str="yyyy-mm-dd" if column == 0 else "General"))
old.save(HERE / "book.xls")

for year, part, values in [(2023, 2, [1.5, 2.5]), (2023, 10, [3.5]), (2024, 0, []), (2024, 1, [4.5])]:
    folder = HERE / "parts" / f"site=a%2F{year}"
    folder.mkdir(parents=True, exist_ok=True)
    columns = {"x": pa.array(values, pa.float64()), "y": pa.array([-value for value in values], pa.float64())}
    pq.write_table(pa.table(columns).select(["y", "x"] if part == 10 else ["x", "y"]), folder / f"p{part}.parquet")
(HERE / "parts" / "_SUCCESS").touch()

noons = pd.to_datetime(["2024-01-15 12:00", "2024-07-15 12:00"])
wide = [decimal.Decimal("-1.25"), decimal.Decimal("-123456789012345678901234567890123456789012345.5")]
annotated = pd.DataFrame(
    {
        "paris": noons.tz_localize("Europe/Paris"),
        "fixed": noons.tz_localize("+05:30"),
        "took": pd.to_timedelta([1.5, 90], unit="s"),
        "week": noons.to_period("W"),
        "workday": noons.to_period("B"),
        "quarter": noons.to_period("Q"),
        "wide": wide,
    }
)
pq.write_table(pa.table(annotated), HERE / "annotated-brotli.parquet", compression="brotli")
long = pa.DictionaryArray.from_arrays(np.zeros(1000, np.int32), ["x" * 100_000])
pq.write_table(pa.table({"a": np.arange(1000) % 7 / 2, "t": long}), HERE / "long-cells.parquet", compression="zstd")

kinds = np.dtype([("site", "U5"), ("day", "M8[D]"), ("on", "i1"), ("at", ">f4", (2,))], align=True)
np.save(HERE / "aligned.npy", np.array([("süd", "1970-01-03", 1, (1.5, 2)), ("nord", "NaT", 0, (3, 4.5))], kinds))
np.savez(HERE / "text-labels.npz", X=[[1.5], [2.5]], y=["normal", "anomaly"])
