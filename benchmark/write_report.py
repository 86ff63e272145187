"""Fills the marked tables of REPORT.md and README.md from benchmark/results and the peer comparison."""

from __future__ import annotations

import argparse
import csv
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
REPORT = HERE.parent / "REPORT.md"
README = HERE.parent / "README.md"
RESULTS = HERE / "results"
PEERS = HERE / "peers" / "results.md"
LARGE = "1000000"
# As in the harness: a difference counts once its whole interval is beyond this.
MARGIN = 1.01

Line = dict[str, str]


class Figure(NamedTuple):
    """A measurement with its interval."""

    value: float
    low: float
    high: float

    @staticmethod
    def of(line: Line, column: str) -> Figure:
        return Figure(*(float(line[column + end]) for end in ("", "_low", "_high")))

    @staticmethod
    def exactly(value: float) -> Figure:
        return Figure(value, value, value)

    def over(self, other: Figure) -> Figure:
        """The interval runs from the least favourable ends to the most."""
        return Figure(self.value / other.value, self.low / other.high, self.high / other.low)

    def percent_above(self) -> Figure:
        """For a ratio."""
        return Figure(*(100 * (ratio - 1) for ratio in self))

    def show(self, unit: str) -> str:
        value, low, high = (f"{number:.2f}" for number in self)
        return f"{value}{unit}" if self.low == self.high else f"{value}{unit} ({low} to {high})"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def select(name: str, **wanted: str) -> list[Line]:
    """The lines of one of the sweep's CSV files that have these values."""
    with (RESULTS / name).open(encoding="utf-8", newline="") as file:
        return [line for line in csv.DictReader(file) if wanted.items() <= line.items()]


def totals(**wanted: str) -> list[Line]:
    return select("summary.csv", phase="total", **wanted)


def scheduler_tables() -> dict[str, dict[str, dict[str, Figure]]]:
    """The output of the scheduler's `targets` example, by table, column and row."""
    tables = {}
    for text in (RESULTS / "scheduler.md").read_text(encoding="utf-8").strip().split("\n\n"):
        header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in text.splitlines())
        tables[header[0]] = {
            title: {row[0]: Figure(*map(float, re.findall(r"[\d.]+", row[column]))) for row in rows}
            for column, title in enumerate(header[1:], start=1)
        }
    return tables


def target(what: str, figure: Figure, relation: str, bound: float, unit: str) -> list[str]:
    value, low, high = (number >= bound if relation == "at least" else number <= bound for number in figure)
    verdict = "met" if value else "**missed**"
    return [what, f"{relation} {bound:g}{unit}", figure.show(unit), verdict + ("" if low == high else ", within noise")]


def never_slower(what: str, losses: list[str], comparisons: int) -> list[str]:
    measured = f"slower in {len(losses)} of {comparisons}" + (f": {'; '.join(losses)}" if losses else "")
    return [what, "never slower", measured, "**missed**" if losses else "met"]


def speedup_targets() -> Iterable[list[str]]:
    for what, workload, size, bound in [
        ("Fit and score, 10,000 × 10", "fit-score", "10000", 1.7),
        ("Fit and score, 100,000 × 10", "fit-score", "100000", 1.85),
        ("Fit and score, 1,000,000 × 10", "fit-score", LARGE, 1.9),
        ("Build", "build", LARGE, 1.9),
        ("File to file", "file-to-file", LARGE, 1.85),
    ]:
        (line,) = totals(workload=workload, size=size, features="10", mode="workstealing", workers="2")
        yield target(f"{what}: workstealing on 2 workers", Figure.of(line, "speedup"), "at least", bound, "×")
    for what, workload, bound in [("Fit and score", "fit-score", 45), ("File to file", "file-to-file", 16)]:
        (line,) = select("bounds.csv", workload=workload, data=f"gaussian-{LARGE}x10", workers="64")
        figure = Figure.exactly(float(line["bound"]))
        yield target(f"{what}, 1,000,000 × 10: the bound on 64 workers", figure, "at least", bound, "×")


def rayon_targets() -> Iterable[list[str]]:
    lines = [line for line in totals(mode="rayon", oversubscribed="false") if line["workers"] != "1"]
    lost = [line for line in lines if Figure.of(line, "against_stealing").high < 1 / MARGIN]
    losses = [f"{line['workload']} of size {line['size']}" for line in lost]
    yield never_slower("workstealing against the rayon mode, in every study", losses, len(lines))

    baselines = totals(workload="task-size", mode="sequential")
    coarse = {line["size"] for line in baselines if 1e6 / float(line["per_second"]) >= 50}
    sized = (line for line in lines if line["workload"] == "task-size" and line["size"] in coarse)
    behind = max(Figure.of(line, "against_stealing").percent_above() for line in sized)
    yield target("The rayon mode behind workstealing, on tasks of 50 µs or more", behind, "at most", 4, "%")


def scheduler_targets() -> Iterable[list[str]]:
    tables = scheduler_tables()
    short = "100 × 1 µs"
    times = next(iter(tables.values()))[short]
    ideal = times["ideal: a plain loop / workers"].value

    def overhead(time: Figure) -> Figure:
        return Figure(*(max(end - ideal, 0.01) for end in time))

    rayon = min(time for name, time in times.items() if name.startswith(("bare rayon", "the same")))
    for rival, time in [("bare rayon's at its best", rayon), ("chili's", times["chili"])]:
        ratio = overhead(times["workstealing, statistics off"]).over(overhead(time))
        yield target(f"Overhead on {short} with statistics off, over {rival}", ratio, "at most", 1, "×")

    deques = tables["ns an item"]
    for operation, ours in deques["isogrove"].items():
        lead, bound = deques["crossbeam-deque"][operation].over(ours), 1.5 if operation.startswith("steal") else 1
        yield target(f"Deque against crossbeam-deque: {operation}", lead, "at least", bound, "×")


def peers() -> str:
    return PEERS.read_text(encoding="utf-8").split("<!-- headline -->")[1].split("<!-- /headline -->")[0].strip()


def tables() -> dict[str, str]:
    """Most are taken from the sweep's own report, with its marks for ties and noise."""
    sections = (RESULTS / "tables.md").read_text(encoding="utf-8").split("\n## ")

    def part(heading: str, start: str) -> str:
        (section,) = (section for section in sections if section.startswith(heading))
        return next(text for text in section.strip().split("\n\n") if text.startswith(start))

    large, job = "Fit and score: gaussian, 1,000,000", "File to file"
    rows = [*speedup_targets(), *rayon_targets(), *scheduler_targets()]
    return {
        "findings": part("Findings", "- "),
        "time": part("Findings", "| Work"),
        "machine": part("Findings", "Machine "),
        "speedups": part("Overview", "| Study"),
        "phases": part(job, "| Speedup by phase"),
        "task sizes": part("Task size", "| Task"),
        "bound in memory": part(large, "| Workers"),
        "bound of the job": part(job, "| Workers"),
        "targets": markdown(["What", "Target", "Measured", "Verdict"], rows),
        "headline": peers(),
    }


def collect(folder: Path, report: str) -> None:
    """Replaces benchmark/results with the samples, the tables, and the graphs that the report shows."""
    graphs = re.findall(r"\(benchmark/results/([\w-]+\.(?:svg|png))\)", report)
    names = ["results.json", "summary.csv", "bounds.csv", "scheduler.md", *graphs]
    files = {name: (folder / name).read_bytes() for name in names}
    files["tables.md"] = re.sub(rb"\n!?\[.*\n", b"", (folder / "report.md").read_bytes())
    shutil.rmtree(RESULTS, ignore_errors=True)
    RESULTS.mkdir()
    for name, content in files.items():
        (RESULTS / name).write_bytes(content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--collect", type=Path, metavar="DIR", help="first take the results from this sweep's folder")
    choice.add_argument("--check", action="store_true", help="write nothing, and fail if a page is out of date")
    args = parser.parse_args()

    if args.collect:
        collect(args.collect, REPORT.read_text(encoding="utf-8"))
    filled = tables()
    marked = re.compile(r"<!-- ([\w ]+) -->\n.*?<!-- /\1 -->", re.DOTALL)
    for page in [REPORT, README]:
        old = page.read_text(encoding="utf-8")
        new = marked.sub(lambda found: f"<!-- {found[1]} -->\n\n{filled[found[1]]}\n\n<!-- /{found[1]} -->", old)
        if not args.check:
            page.write_text(new, encoding="utf-8")
        elif new != old:
            sys.exit(f"{page.name} does not match the results; run benchmark/write_report.py")


if __name__ == "__main__":
    main()
