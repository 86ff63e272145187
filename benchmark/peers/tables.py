"""Markdown tables of isogrove beside its peers."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

from ours import Isogrove
from timing import OURS, Samples

PACKAGES = ["scikit-learn", "coniferest", "isotree", "tl2cgen", "polars", "pyod", "pyvinecopulib", "scipy"]


@dataclass(frozen=True)
class Line:
    """One case: the median of each contender, and how far ahead of the best peer we are."""

    case: list[str]
    figures: dict[str, float]

    @property
    def lead(self) -> float:
        return min(figure for name, figure in self.figures.items() if name != OURS) / self.figures[OURS]


def medians(samples: Samples, unit: float) -> dict[str, float]:
    return {name: median(times) / unit for name, times in samples.items()}


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def lines_table(case_header: list[str], lines: list[Line], decimals: int) -> str:
    names = [OURS, *(name for name in lines[0].figures if name != OURS)]
    rows = ([*line.case, *(f"{line.figures[n]:,.{decimals}f}" for n in names), f"{line.lead:.1f}x"] for line in lines)
    return markdown([*case_header, *names, "Lead"], rows)


def spread(lines: list[Line]) -> str:
    leads = [line.lead for line in lines]
    return f"{geometric_mean(leads):.1f}x (from {min(leads):.1f}x to {max(leads):.1f}x)"


def machine(isogrove: Isogrove) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    table = Path(__file__).parent / "../../datasets/small_gaussian.csv"
    kernel = re.search(r"Kernel: (.*)", isogrove.run(input=table, output="/dev/null", verbose=True))
    assert kernel
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    return (
        f"Measured on {model[1] if model else platform.processor()} with {os.cpu_count()} CPUs, "
        f"{isogrove.run('--version').strip()} on its {kernel[1]} kernel, {versions}."
    )
