"""Checks the forest's accuracy against scikit-learn's on labelled data sets."""

import argparse
import sys
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from ours import Isogrove, write_csv

SEEDS = range(5)
TOLERANCE = 0.01


def compare(isogrove: Isogrove, data: Path, folder: Path) -> dict[str, tuple[float, float]]:
    """Our mean ROC-AUC and scikit-learn's, for each set listed in `data`/scikit-learn.csv."""
    found = {}
    for name, theirs in pl.read_csv(data / "scikit-learn.csv").select("dataset", "roc_auc").iter_rows():
        arrays = np.load(data / f"{name}.npz")
        table = write_csv(arrays["X"].astype(np.float64), folder / "labelled.csv", arrays["y"])
        ours = mean(isogrove.summary(table, label="label", seed=seed)["accuracy"]["roc_auc"] for seed in SEEDS)
        found[name] = (ours, theirs)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        found = compare(Isogrove(args.binary), args.data, Path(folder))
    ours, theirs = (mean(side) for side in zip(*found.values(), strict=True))
    print(f"mean ROC-AUC over {len(found)} sets: isogrove {ours:.4f}, scikit-learn {theirs:.4f}")
    sys.exit(abs(ours - theirs) > TOLERANCE)


if __name__ == "__main__":
    main()
