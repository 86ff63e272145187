"""Times isogrove beside other isolation forests, and writes the results as Markdown."""

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np

import accuracy
import binding
import copula
import extended
import fusionrp
import hbos
import peers
from ours import Isogrove, Matrix, write_csv
from tables import Line, lines_table, machine, markdown, medians, spread
from timing import HERE, OURS, Times, race, whole_process

REAL_SETS = ["cover", "http", "shuttle", "aloi"]


def data_sets(data: Path | None, shrink: int) -> Iterator[tuple[str, Matrix]]:
    random = np.random.default_rng(0)
    for rows, columns in [(1_000_000, 10), (200_000, 100)]:
        yield "normal", random.normal(size=(rows // shrink, columns))
    for name in REAL_SETS if data else []:
        assert data
        yield name, np.ascontiguousarray(np.load(data / f"{name}.npz")["X"][::shrink], dtype=np.float64)


@dataclass(frozen=True)
class Comparison:
    isogrove: Isogrove
    folder: Path
    threads: list[int]
    rounds: int

    def races(self, rows: Matrix, compiled: Sequence[Path] = ()) -> Iterator[tuple[str, Times]]:
        table = write_csv(rows, self.folder / "rows.csv")
        for threads in self.threads:
            variants = [*peers.libraries(threads), *(peers.compiled_forest(lib, threads) for lib in compiled)]
            ours = partial(self.isogrove.summary, table, workers=threads)
            yield str(threads), race(ours, variants, rows, self.rounds)

    def scoring_and_growing(self, sets: Iterable[tuple[str, Matrix]]) -> tuple[list[Line], list[Line]]:
        scoring, growing = [], []
        for name, rows in sets:
            label = f"{name}, {len(rows):,} × {rows.shape[1]}"
            print(label, file=sys.stderr)
            for threads, times in self.races(rows, peers.compile_forest(rows, self.folder)):
                scoring.append(Line([label, threads], medians(times.score, len(rows) * 1e-9)))
                growing.append(Line([label, threads], medians(times.fit, 1e-3)))
        return scoring, growing

    def extended_forest(self, shrink: int) -> tuple[list[Line], list[Line]]:
        found = list(extended.races(self.isogrove, self.folder, self.threads, self.rounds, shrink))
        scoring = [Line(case, medians(times.score, rows * 1e-9)) for case, rows, times in found]
        return scoring, [Line(case, medians(times.fit, 1e-3)) for case, _, times in found]

    def copula_fit(self, shrink: int) -> list[Line]:
        found = copula.races(self.isogrove, self.folder, self.threads, self.rounds, shrink)
        return [Line(case, medians(times.fit, 1e-3)) for case, times in found]

    def small_job(self) -> list[Line]:
        lines = []
        for threads, times in self.races(np.random.default_rng(1).normal(size=(1000, 10))):
            fit, score = medians(times.fit, 1e-3), medians(times.score, 1e-3)
            lines.append(Line([threads], {name: fit[name] + score[name] for name in fit}))
        return lines

    def file_to_file(self, rows: int) -> tuple[list[Line], list[Line]]:
        table = self.folder / "generated.csv"
        self.isogrove.run("generate", rows=rows, features=10, output=table)
        found = {str(n): whole_process(self.isogrove, table, n, self.rounds) for n in self.threads}
        time, memory = (
            [Line([n], {name: run[which] / unit for name, run in runs.items()}) for n, runs in found.items()]
            for which, unit in enumerate([1e-3, 1e6])
        )
        return time, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--data", type=Path, help="a folder of ADBench sets; without it, only generated data is used")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--shrink", type=int, default=1, help="use this fraction of the rows, for a quick trial")
    parser.add_argument("--output", type=Path, default=HERE / "results.md")
    args = parser.parse_args()

    with TemporaryDirectory() as name:
        folder, isogrove = Path(name), Isogrove(args.binary)
        comparison = Comparison(isogrove, folder, args.threads, args.rounds)
        file_rows = 1_000_000 // args.shrink
        time, memory = comparison.file_to_file(file_rows)
        small = comparison.small_job()
        scoring, growing = comparison.scoring_and_growing(data_sets(args.data, args.shrink))
        extended_scoring, extended_growing = comparison.extended_forest(args.shrink)
        copula_fit = comparison.copula_fit(args.shrink)
        where = (isogrove, folder, args.threads, args.rounds, args.shrink)
        histograms = [Line(case, medians(times, 1e-3)) for case, times in hbos.races(*where)]
        counts = [Line(case, medians(times, 1e-3)) for case, times in fusionrp.races(*where)]
        python_large = binding.beside_library(*where)
        python_small = list(binding.small_calls(args.threads, args.rounds))
        has_reference = args.data and (args.data / "scikit-learn.csv").exists()
        aucs = accuracy.compare(isogrove, args.data, folder) if has_reference else {}

    headline = [
        ["Scoring", spread(scoring)],
        ["Growing the forest", spread(growing)],
        ["Fitting and scoring 1,000 rows", spread(small)],
        [f"A CSV of {file_rows:,} × 10 to a ranked CSV", spread(time)],
        ["Peak memory of that job", spread(memory)],
    ]
    sections = [
        "# isogrove beside its peers",
        f"Written by `benchmark/peers/run.sh compare`; [README.md](README.md) has the method. {machine(isogrove)}",
        f"<!-- headline -->\n{markdown(['Job', 'Lead over the best peer: geometric mean and range'], headline)}\n"
        "<!-- /headline -->",
        "## Scoring, in nanoseconds a row",
        lines_table(["Data", "Threads"], scoring, 0),
        "## Growing, in milliseconds",
        lines_table(["Data", "Threads"], growing, 2),
        "## Fitting and scoring 1,000 × 10, in milliseconds",
        lines_table(["Threads"], small, 2),
        "## CSV to ranked CSV, in milliseconds",
        lines_table(["Threads"], time, 0),
        "## Its peak memory, in megabytes",
        lines_table(["Threads"], memory, 0),
        "## Scoring with the extended forest, in nanoseconds a row",
        lines_table(["Data", "`--nearest`", "Threads"], extended_scoring, 0),
        "## Growing the extended forest, in milliseconds",
        lines_table(["Data", "`--nearest`", "Threads"], extended_growing, 2),
        "## Ranking two columns and fitting four copula families, in milliseconds",
        lines_table(["Data", "Threads"], copula_fit, 1),
        "## Fitting and scoring HBOS, in milliseconds",
        lines_table(["Data", "Threads"], histograms, 1),
        "## Fitting and scoring FusionRP, in milliseconds",
        lines_table(["Data", "SciPy's terms", "Threads"], counts, 1),
        "## `score_samples` beside the Rust library, in milliseconds",
        markdown(["Data", "Threads", "Library", "Python", "Difference"], python_large),
        "## Small calls from Python, in microseconds",
        lines_table(["Call", "Threads"], python_small, 1),
    ]
    if aucs:
        aucs["**Mean**"] = (mean(pair[0] for pair in aucs.values()), mean(pair[1] for pair in aucs.values()))
        rows = ([name, f"{ours:.4f}", f"{theirs:.4f}"] for name, (ours, theirs) in aucs.items())
        sections += ["## ROC-AUC, mean of five seeds", markdown(["Data", OURS, "scikit-learn"], rows)]
    args.output.write_text("\n\n".join(sections) + "\n")


if __name__ == "__main__":
    main()
