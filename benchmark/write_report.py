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
MODES = ["parallel", "bsp", "rayon", "workstealing"]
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

    def percent_slower(self) -> Figure:
        """For a speedup."""
        return Figure(*(100 * (1 / speedup - 1) for speedup in (self.value, self.high, self.low)))

    def show(self, unit: str = "", scale: float = 1) -> str:
        value, low, high = (f"{scale * number:.2f}" for number in self)
        return f"{value}{unit}" if self.low == self.high else f"{value}{unit} ({low} to {high})"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


class Summary:
    """The sweep's summary.csv."""

    def __init__(self) -> None:
        with (RESULTS / "summary.csv").open(encoding="utf-8", newline="") as file:
            self.lines = list(csv.DictReader(file))
        self.cpus = self.lines[0]["usable_cpus"]

    def select(self, phase: str | None = "total", **wanted: str) -> list[Line]:
        if phase:
            wanted["phase"] = phase
        return [line for line in self.lines if wanted.items() <= line.items()]

    def one(self, phase: str = "total", **wanted: str) -> Line:
        (line,) = self.select(phase, **wanted)
        return line

    def speedups(self, baseline: Line, modes: Sequence[str]) -> list[str]:
        """The time of `baseline`, and the speedup of each mode on all CPUs."""
        same = {key: baseline[key] for key in ("workload", "size", "features")}
        lines = [self.one(baseline["phase"], mode=mode, workers=self.cpus, **same) for mode in modes]
        return [Figure.of(baseline, "seconds").show(scale=1e3), *(Figure.of(line, "speedup").show() for line in lines)]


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


def against_rayon(summary: Summary) -> Iterable[list[str]]:
    lines = summary.select(mode="rayon", oversubscribed="false")
    lost = [line for line in lines if Figure.of(line, "against_stealing").high < 1 / MARGIN]
    losses = [f"{line['workload']}, size {line['size']}, workers {line['workers']}" for line in lost]
    yield never_slower("workstealing against the rayon mode, in every study", losses, len(lines))

    loads = scheduler_tables()[f"µs a run, {summary.cpus} workers"]
    best = {
        load: min(time for name, time in times.items() if "rayon" in name or name.startswith("the same"))
        for load, times in loads.items()
    }
    losses = [load for load, times in loads.items() if times["workstealing"].low > best[load].high]
    yield never_slower("workstealing against bare rayon at its best settings", losses, len(loads))

    short = "100 × 1 µs"
    ideal = loads[short]["ideal: a plain loop / workers"].value
    for rival, time in [("the rayon mode's", loads[short]["rayon"]), ("bare rayon's at its best", best[short])]:
        ours, theirs = (
            Figure(*(max(end - ideal, 0.01) for end in run)) for run in (loads[short]["workstealing"], time)
        )
        yield target(f"Its overhead on {short}, against {rival}", ours.over(theirs), "at most", 0.5, "×")


def targets(summary: Summary) -> str:
    def large(workload: str, mode: str, workers: str) -> Line:
        return summary.one(workload=workload, size=LARGE, mode=mode, workers=workers)

    rows = []
    for what, workload, bound in [("Fit and score", "fit-score", 1.9), ("File to file", "file-to-file", 1.85)]:
        speedup = Figure.of(large(workload, "workstealing", "2"), "speedup")
        rows.append(target(f"{what}, speedup of workstealing on 2 workers", speedup, "at least", bound, "×"))
    outside = Figure.exactly(100 * float(large("file-to-file", "sequential", "1")["outside_tasks"]))
    rows.append(target("File to file, sequential time outside tasks", outside, "at most", 2, "%"))
    rows.extend(against_rayon(summary))

    deques = scheduler_tables()["ns an item"]
    for operation, ours in deques["isogrove"].items():
        lead, bound = deques["crossbeam-deque"][operation].over(ours), 1.5 if operation.startswith("steal") else 1
        rows.append(target(f"Deque against crossbeam-deque: {operation}", lead, "at least", bound, "×"))

    for workload in ("fit-score", "file-to-file"):
        cost, mode = max((Figure.of(large(workload, mode, "1"), "speedup").percent_slower(), mode) for mode in MODES)
        rows.append(target(f"Cost of one worker in the slowest mode ({mode}), {workload}", cost, "at most", 3, "%"))
    cost = Figure.of(large("fit-score", "no-statistics", "2"), "against_stealing").percent_slower()
    rows.append(target("Cost of the statistics, fit and score on 2 workers", cost, "at most", 1, "%"))
    return markdown(["What", "Target", "Measured", "Verdict"], rows)


def peers() -> str:
    return PEERS.read_text(encoding="utf-8").split("<!-- headline -->")[1].split("<!-- /headline -->")[0].strip()


def tables() -> dict[str, str]:
    summary = Summary()

    def speedups(corner: str, baselines: Iterable[tuple[str, Line]], modes: Sequence[str] = MODES) -> str:
        rows = ([name, *summary.speedups(baseline, modes)] for name, baseline in baselines)
        return markdown([f"{corner}, {summary.cpus} workers", "Sequential, ms", *modes], rows)

    def sequential(workload: str, phase: str | None = "total") -> list[Line]:
        return summary.select(phase, workload=workload, mode="sequential")

    data = [*sequential("fit-score"), sequential("weak")[-1], *sequential("file-to-file")]
    named = [(f"{line['workload']}, {int(line['size']):,} × {line['features']}", line) for line in data]
    uneven = [(name, sequential(name)[0]) for name in ("mixed-trees", "sorted-trees", "slow-worker")]
    sizes = [(f"{1e6 / float(line['per_second']):.3g} µs", line) for line in sequential("task-size")]
    phases = [(line["phase"], line) for line in sequential("file-to-file", None)]
    all_tables = (RESULTS / "tables.md").read_text(encoding="utf-8").splitlines()
    return {
        "machine": next(line for line in all_tables if line.startswith("Machine ")),
        "targets": targets(summary),
        "speedups": speedups("Speedup", named),
        "phases": speedups("Speedup of each phase", phases),
        "uneven": speedups("Speedup", uneven, [*MODES, "no-stealing"]),
        "task sizes": speedups("Speedup by task size", sizes),
        "headline": peers(),
    }


def collect(folder: Path, report: str) -> None:
    """Replaces benchmark/results with the samples, the tables, and the graphs that the report shows."""
    graphs = re.findall(r"\(benchmark/results/([\w-]+\.(?:svg|png))\)", report)
    files = {name: (folder / name).read_bytes() for name in ["results.json", "summary.csv", "scheduler.md", *graphs]}
    files["tables.md"] = re.sub(rb"\n!\[.*\n", b"", (folder / "report.md").read_bytes())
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
