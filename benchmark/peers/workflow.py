"""Times the commands that have no peer against one another, and writes the results as Markdown."""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from ours import Isogrove
from tables import machine, markdown
from timing import HERE, spell

CAP_MEGABYTES = 256
CATEGORIES = 7


@dataclass(frozen=True)
class Bench:
    isogrove: Isogrove
    folder: Path
    rounds: int

    def table(self, rows: int, features: int) -> Path:
        path = self.folder / f"{rows}x{features}.csv"
        if not path.exists():
            self.isogrove.run("generate", rows=rows, features=features, output=path)
        return path

    def updatable(self, table: Path) -> Path:
        model = self.folder / "updatable.iso"
        self.isogrove.run("fit", "--updatable", input=table, model=model)
        return model

    def measure(self, command: list[str]) -> tuple[float, float]:
        """The median seconds and peak megabytes of a whole process."""
        launch = [sys.executable, str(HERE / "launch.py"), *command]
        runs = [subprocess.check_output(launch).split() for _ in range(self.rounds)]
        return median(float(run[0]) for run in runs), median(float(run[1]) for run in runs) / 1e6

    def categorize(self, rows: int) -> Iterator[list[str]]:
        random = np.random.default_rng(0)
        names = random.integers(CATEGORIES, size=rows)
        values = random.normal(size=(rows, 10)) + random.normal(size=(CATEGORIES, 10))[names]
        table, one, every = (self.folder / name for name in ["categories.csv", "one.iso", "every.iso"])
        frame = pl.DataFrame(values).with_columns(kind=names)
        frame.write_csv(table, float_precision=6)
        frame.filter(kind=0).write_csv(self.folder / "first.csv", float_precision=6)
        for detector in ["iforest", "extended"]:
            self.isogrove.run("fit", input=table, model=every, category="kind", detector=detector)
            self.isogrove.run("fit", input=self.folder / "first.csv", model=one, ignore="kind", detector=detector)
            single, all_ = (
                self.measure(self.isogrove.command(command, input=table, model=model, output="/dev/null"))[0]
                for command, model in [("score", one), ("categorize", every)]
            )
            yield [detector, f"{single:.3f}", f"{all_:.3f}", f"{all_ / single:.1f}x"]

    def long_table(self, rows: int) -> Iterator[list[str]]:
        table, model = self.table(rows, 10), self.folder / "long.iso"
        capped = ["sh", "-c", f'ulimit -v {CAP_MEGABYTES * 1024} && exec "$@"', "sh"]
        commands = {
            "detect": self.isogrove.command(input=table, output="/dev/null"),
            "fit": capped + self.isogrove.command("fit", input=table, model=model),
            "score": capped + self.isogrove.command("score", input=table, model=model, output="/dev/null"),
        }
        for name, command in commands.items():
            seconds, megabytes = self.measure(command)
            yield [name, f"{rows:,}", f"{seconds:.2f}", f"{seconds / rows * 1e9:.0f}", f"{megabytes:.0f}"]
        table.unlink()

    def every_command(self, rows: int, features: int) -> dict[str, float]:
        table, model, nowhere = self.table(rows, features), self.folder / "m.iso", "/dev/null"
        by_label, command = self.folder / "by_label.iso", self.isogrove.command
        self.isogrove.run("fit", input=table, model=by_label, category="label")
        commands = {
            "generate": command("generate", rows=rows, features=features, output=nowhere),
            "detect": command(input=table, output=nowhere),
            "evaluate": command("evaluate", input=table, detector="iforest", seeds=1),
            "fit": command("fit", input=table, model=model),
            "score": command("score", input=table, model=model, output=nowhere),
            "check": command("check", input=table, model=model),
            "categorize": command("categorize", input=table, model=by_label, output=nowhere),
            "map": command("map", model=model, features="0,1", output=self.folder / "map.csv"),
            "inspect": command("inspect", model=model),
            "update": command("update", input=table, model=self.updatable(table)),
        }
        return {name: self.measure(words)[0] for name, words in commands.items()}

    def beside_reading(self, rows: int) -> Iterator[list[str]]:
        table, model, output = self.table(rows, 10), self.folder / "m.iso", self.folder / "out.csv"
        frame = pl.read_csv(table)
        frame.write_parquet(parquet := self.folder / "rows.parquet")
        np.save(array := self.folder / "rows.npy", frame.drop("label").to_numpy(order="c"))
        reading, command = median(spell(partial(pl.read_csv, table), 1)), self.isogrove.command
        commands = {
            "detect": command(input=table, output=output),
            "detect --label": command(input=table, output=output, label="label"),
            "detect --missing median": command(input=table, output=output, missing="median"),
            "detect --explain": command(input=table, output=output, explain=True),
            "detect --format jsonl": command(input=table, output=output, format="jsonl"),
            "detect --output out.parquet": command(input=table, output=output.with_suffix(".parquet")),
            "detect --input rows.parquet": command(input=parquet, output=output),
            "detect --input rows.npy": command(input=array, output=output),
            "fit": command("fit", input=table, model=model),
            "score": command("score", input=table, model=model, output=output),
            "check": command("check", input=table, model=model),
            "update": command("update", input=table, model=self.updatable(table)),
            "evaluate": command("evaluate", input=table, detector="iforest", seeds=1),
            "generate": command("generate", rows=rows, features=10, output=output),
            "map": command("map", model=model, features="0,1", output=self.folder / "map.png"),
            "inspect": command("inspect", model=model),
        }
        yield ["polars, only reading the CSV, warm", f"{reading * 1e3:.0f}", ""]
        for name, words in commands.items():
            seconds = self.measure(words)[0]
            yield [f"`{name}`", f"{seconds * 1e3:.0f}", f"{seconds / reading:.2f}"]

    def growth(self, rows: int) -> Iterator[list[str]]:
        base, longer, wider = (self.every_command(*shape) for shape in [(rows, 20), (10 * rows, 20), (rows, 200)])
        for name, seconds in base.items():
            yield [name, f"{seconds * 1e3:.0f}", f"{longer[name] / seconds:.1f}x", f"{wider[name] / seconds:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--shrink", type=int, default=1, help="divide the rows by this, for a quick trial")
    parser.add_argument("--output", type=Path, default=HERE / "workflow.md")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        bench = Bench(Isogrove(args.binary), Path(folder), args.rounds)
        rows, covtype_rows = 200_000 // args.shrink, 581_000 // args.shrink
        long = [line for count in [10_000_000, 20_000_000] for line in bench.long_table(count // args.shrink)]
        sections = [
            "# The commands beside one another",
            "Written by `benchmark/peers/run.sh workflow`. Each figure is the median of whole processes on all CPUs, "
            f"reading from the page cache. {machine(bench.isogrove)}",
            f"## Each command on {5 * rows:,} × 10, beside the time to read the file",
            markdown(["Command", "Milliseconds", "Times polars' reading"], bench.beside_reading(5 * rows)),
            f"## `categorize` on {covtype_rows:,} × 10 in {CATEGORIES} categories, in seconds",
            markdown(["Detector", "`score` by one category", "`categorize`", "Ratio"], bench.categorize(covtype_rows)),
            "## Long tables of 10 columns",
            f"`fit` and `score` run with their address space capped at {CAP_MEGABYTES} MB.",
            markdown(["Command", "Rows", "Seconds", "Nanoseconds a row", "Peak MB"], long),
            "## Growth with the table",
            markdown(
                ["Command", f"{rows:,} × 20, ms", "Ten times the rows", "Ten times the columns"], bench.growth(rows)
            ),
        ]
    args.output.write_text("\n\n".join(sections) + "\n")


if __name__ == "__main__":
    main()
