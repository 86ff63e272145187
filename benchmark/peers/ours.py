"""Runs the isogrove command on matrices."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


def write_csv(rows: Matrix, path: Path, labels: NDArray[Any] | None = None) -> Path:
    """Writes every digit, so that isogrove and the peers see the same values."""
    frame = pl.DataFrame(rows, schema=[f"f{i}" for i in range(rows.shape[1])], orient="row")
    if labels is not None:
        frame = frame.with_columns(label=labels.astype(np.int8))
    frame.write_csv(path)
    return path


@dataclass(frozen=True)
class Isogrove:
    binary: Path

    def command(self, *words: object, **options: object) -> list[str]:
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return [str(self.binary), *map(str, words), *flags]

    def run(self, *words: object, **options: object) -> str:
        done = subprocess.run(self.command(*words, **options), capture_output=True, text=True, check=False)
        # 3 is the verdict "fail" of `check`.
        if done.returncode not in (0, 3):
            raise RuntimeError(done.stderr)
        return done.stdout

    def library(self, table: Path, detector: str, workers: int, **settings: object) -> dict[str, float]:
        """The seconds of `fit` and `score` in the Rust library, warm."""
        timer = self.binary.parent / "examples" / "time"
        printed = subprocess.check_output([timer, table, detector, str(workers), json.dumps(settings)])
        seconds: dict[str, float] = json.loads(printed)
        return seconds

    def summary(self, table: Path, **options: object) -> dict[str, Any]:
        """The figures of one run, in a fresh process, of the plain forest unless the options name a detector."""
        options = {"detector": "iforest"} | options
        figures: dict[str, Any] = json.loads(self.run(input=table, output="/dev/null", summary="-", **options))
        return figures
