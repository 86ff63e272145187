"""Times isogrove and its peers on the same rows, in turn."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from ours import Isogrove, Matrix
from peers import Variant

HERE = Path(__file__).parent
OURS = "isogrove"
PILOT_ROWS = 10_000
# Each side repeats a short job until this many seconds have passed.
SPELL = 0.15

Samples = dict[str, list[float]]


@dataclass
class Times:
    """Seconds, for each contender."""

    fit: dict[str, list[float]] = field(default_factory=dict)
    score: dict[str, list[float]] = field(default_factory=dict)


def spell(job: Callable[[], Any], seconds: float = SPELL) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return times


def alternate(contenders: Mapping[str, Sequence[Callable[[], Any]]], rounds: int) -> Samples:
    """Seconds of each contender, which keeps the fastest of its forms once they are warm."""
    jobs = {name: min(forms, key=lambda job: min(spell(job) + spell(job))) for name, forms in contenders.items()}
    times: Samples = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            times[name] += spell(job)
    return times


def fastest_forms(variants: Iterable[Variant], rows: Matrix) -> dict[str, tuple[Variant, Variant]]:
    """For each peer, the variants that fit and score soonest in a pilot."""
    trials: dict[str, list[tuple[float, float, Variant]]] = {}
    for variant in variants:
        whole = variant.convert(rows)
        model = variant.fit(whole)
        fit = min(spell(partial(variant.fit, whole))) if variant.grows else 0.0
        pilot = variant.convert(rows[:: max(1, len(rows) // PILOT_ROWS)].copy())
        score = min(spell(partial(variant.score, model, pilot)))
        trials.setdefault(variant.peer, []).append((fit, score, variant))
    return {
        peer: (min(found, key=lambda trial: trial[0])[2], min(found, key=lambda trial: trial[1])[2])
        for peer, found in trials.items()
    }


def race(ours: Callable[[], dict[str, Any]], variants: Iterable[Variant], rows: Matrix, rounds: int) -> Times:
    """`ours` gives the summary of one run of isogrove on `rows`."""
    forms = fastest_forms(variants, rows)
    fits = {peer: partial(fitter.fit, fitter.convert(rows)) for peer, (fitter, _) in forms.items() if fitter.grows}
    scorings = {}
    for peer, (_, scorer) in forms.items():
        converted = scorer.convert(rows)
        scorings[peer] = partial(scorer.score, scorer.fit(converted), converted)

    # A shared machine's speed drifts within seconds, so isogrove has a turn after each of the peers'.
    times = Times()
    for _ in range(rounds):
        for samples, jobs in [(times.score, scorings), (times.fit, fits), (times.fit, fits)]:
            for peer, job in jobs.items():
                samples.setdefault(peer, []).extend(spell(job, SPELL / 2))
                # Long enough for the peer's idle threads to stop spinning.
                time.sleep(0.1)
                seconds = ours()["seconds"]
                times.fit.setdefault(OURS, []).append(seconds["fit"])
                times.score.setdefault(OURS, []).append(seconds["score"])
    return times


def race_whole(
    ours: Callable[[], dict[str, Any]], peers: Mapping[str, Sequence[Callable[[], Any]]], rounds: int
) -> Samples:
    """Seconds to fit and score together."""
    runs = [ours()["seconds"] for _ in range(3 * rounds)]
    return {OURS: [run["fit"] + run["score"] for run in runs]} | alternate(peers, rounds)


def whole_process(
    isogrove: Isogrove, table: Path, threads: int, rounds: int, detector: str = "iforest", peer: str = "coniferest"
) -> dict[str, tuple[float, float]]:
    """The median seconds and peak bytes of each pipeline, after one run to warm up."""
    output = table.with_name("ranked.csv")
    commands = {
        OURS: isogrove.command(input=table, output=output, workers=threads, detector=detector),
        f"polars + {peer}": [sys.executable, str(HERE / "pipeline.py"), peer, str(table), str(output), str(threads)],
    }
    environment = os.environ | {"POLARS_MAX_THREADS": str(threads)}
    runs: dict[str, list[list[float]]] = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            output.unlink(missing_ok=True)
            printed = subprocess.check_output([sys.executable, HERE / "launch.py", *command], env=environment)
            runs[name].append([float(figure) for figure in printed.split()])
    return {name: (median(r[0] for r in found[1:]), median(r[1] for r in found[1:])) for name, found in runs.items()}
