"""Writes the files beside it with NumPy, polars and pandas (which needs pyarrow)."""

import datetime as dt
from decimal import Decimal
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

HERE = Path(__file__).parent
X = np.array([[1, 20, 3], [4, 50, 6], [7, 80, 9], [0, 110, 2]])
Y = np.array([0, 0, 1, 0])

for kind in ["<f8", ">f8", "<f4", "<f2", "<i8", ">i4", "<i2", "|u1"]:
    name = kind[1:] + ("-big" if kind[0] == ">" else "")
    np.save(HERE / f"array-{name}.npy", X.astype(kind))
np.save(HERE / "array-fortran.npy", np.asfortranarray(X))
np.savez(HERE / "labelled-stored.npz", X=X.astype("f4"), y=Y.astype(bool))
np.savez_compressed(HERE / "labelled-deflated.npz", X=X, y=Y.reshape(-1, 1))
np.savez_compressed(HERE / "labelled-fortran.npz", X=np.asfortranarray(X), y=Y)
np.savez(HERE / "wrong-label.npz", X=X, y=Y[:3])
np.savez(HERE / "wrong-names.npz", a=X, b=Y)
np.save(HERE / "wrong-cube.npy", np.zeros((1, 1, 1)))
np.save(HERE / "wrong-objects.npy", np.array([None]))

mixed = pl.DataFrame(
    {
        "site": ["north", None, "=1+1"],
        "depth": [1.5, None, -2.25],
        "count": pl.Series([1, 2, 4_000_000_000], dtype=pl.UInt32),
        "price": [Decimal("0.05"), Decimal("-12.30"), Decimal("7.00")],
        "typed": ["1e3", "5", "7.5"],
        "day": [dt.date(1969, 12, 31), dt.date(2024, 2, 29), None],
        "seen": [dt.datetime(2024, 2, 29, 13, 5, 9, tzinfo=dt.UTC)] * 3,
        "tags": [[1], [], [2, 3]],
        "bad": [False, False, True],
    }
)
CODECS: list[Literal["zstd", "lz4", "gzip"]] = ["zstd", "lz4", "gzip"]
for codec in CODECS:
    mixed.write_parquet(HERE / f"mixed-{codec}.parquet", compression=codec, row_group_size=2)
mixed.to_pandas(use_pyarrow_extension_array=True).to_parquet(HERE / "mixed-pandas.parquet", index=True)

rows = range(2000)
pl.DataFrame(
    {
        "late": [None if row < 400 else row % 7 for row in rows],
        "early": [row % 7 if row < 400 else None for row in rows],
    }
).write_parquet(HERE / "gaps.parquet", row_group_size=700)
