"""Compares every detector's accuracy with scikit-learn's and PyOD's, and fills in docs/accuracy.md."""

import argparse
import json
import re
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import numpy as np
from pyod.models.ecod import ECOD
from pyod.models.hbos import HBOS
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score

from ours import Isogrove, Matrix
from tables import machine, markdown
from timing import HERE

SEEDS = range(5)
ROUNDS = 3
PAGE = HERE / "../../docs/accuracy.md"
MEASURES = {"roc_auc": roc_auc_score, "average_precision": average_precision_score}

# For each detector and set, each measure's mean over the seeds.
Figures = dict[str, dict[str, dict[str, float]]]


def forest_scores(rows: Matrix, seed: int) -> Matrix:
    scores: Matrix = -IsolationForest(random_state=seed).fit(rows).score_samples(rows)
    return scores


# Each gives the scores of all its runs. PyOD's two make no random choice.
PEERS: dict[str, Callable[[Matrix], list[Matrix]]] = {
    "scikit-learn": lambda rows: [forest_scores(rows, seed) for seed in SEEDS],
    "PyOD ECOD": lambda rows: [ECOD().fit(rows).decision_scores_],
    "PyOD HBOS": lambda rows: [HBOS().fit(rows).decision_scores_],
}


def peer_figures(data: Path) -> Figures:
    figures: Figures = {peer: {} for peer in PEERS}
    for path in sorted(data.glob("*.npz")):
        print(path.stem, file=sys.stderr)
        arrays = np.load(path)
        rows, labels = arrays["X"].astype(np.float64), arrays["y"]
        for peer, score in PEERS.items():
            runs = score(rows)
            figures[peer][path.stem] = {
                name: mean(float(measure(labels, scores)) for scores in runs) for name, measure in MEASURES.items()
            }
    return figures


def our_figures(isogrove: Isogrove, data: Path) -> Figures:
    summary = json.loads(isogrove.run("evaluate", input=data, seeds=len(SEEDS), seed=SEEDS[0], summary="-"))
    figures: Figures = {f"`{standing['detector']}`": {} for standing in summary["detectors"]}
    for found in summary["sets"]:
        for trial in found["results"]:
            figures[f"`{trial['detector']}`"][found["name"]] = {name: trial[name]["mean"] for name in MEASURES}
    return figures


def accuracy_tables(figures: Figures) -> str:
    sets = list(figures["scikit-learn"])
    complete = {name: found for name, found in figures.items() if list(found) == sets}

    def column(detector: str, measure: str) -> list[float]:
        return [complete[detector][name][measure] for name in sets]

    def standing(detector: str) -> list[str]:
        pairs = zip(column(detector, "roc_auc"), column("scikit-learn", "roc_auc"), strict=True)
        behind = str(sum(own < theirs for own, theirs in pairs))
        return [detector, *(f"{mean(column(detector, measure)):.4f}" for measure in MEASURES), behind]

    def line(name: str, measure: str) -> list[str]:
        values = [round(found[name][measure], 3) for found in complete.values()]
        return [name, *(f"**{value:.3f}**" if value == max(values) else f"{value:.3f}" for value in values)]

    header = ["Detector", "ROC-AUC", "Average precision", "Sets with a lower ROC-AUC than scikit-learn"]
    parts = [f"## Means over {len(sets)} sets", markdown(header, map(standing, complete))]
    for measure, title in zip(MEASURES, header[1:], strict=False):
        parts += [f"## {title}", markdown(["Set", *complete], [line(name, measure) for name in sets])]
    return "\n\n".join([*parts, f"The peers are scikit-learn {version('scikit-learn')} and PyOD {version('pyod')}."])


def speed_table(isogrove: Isogrove, folder: Path) -> str:
    rows = np.random.default_rng(0).normal(size=(1_000_000, 10))
    np.save(table := folder / "rows.npy", rows)
    ours, theirs = [], []
    for seed in range(ROUNDS):
        seconds = isogrove.summary(table, detector="ensemble", workers=1, seed=seed)["seconds"]
        ours.append(seconds["fit"] + seconds["score"])
        start = time.perf_counter()
        forest_scores(rows, seed)
        theirs.append(time.perf_counter() - start)
    cells = [f"{median(ours):.3f} s", f"{median(theirs):.3f} s", f"{median(theirs) / median(ours):.1f}x"]
    header = ["Fit and score, one thread", "`ensemble`", "scikit-learn's forest", "Lead"]
    return f"{markdown(header, [['normal, 1,000,000 × 10', *cells]])}\n\n{machine(isogrove)}"


def fill(page: Path, part: str, text: str) -> None:
    between = re.compile(f"(?<=<!-- {part} -->\n).*(?=<!-- /{part} -->)", re.DOTALL)
    filled, count = between.subn(lambda _: f"{text}\n", page.read_text())
    if count != 1:
        sys.exit(f"{page} has no place marked for the {part}")
    page.write_text(filled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--data", type=Path, help="a folder of ADBench sets: measure accuracy on them")
    parser.add_argument("--speed", action="store_true", help="time the ensemble beside scikit-learn's forest")
    parser.add_argument("--page", type=Path, default=PAGE)
    args = parser.parse_args()
    if not (args.data or args.speed):
        parser.error("give --data, --speed or both")

    isogrove = Isogrove(args.binary)
    if args.data:
        theirs = peer_figures(args.data)
        fill(args.page, "accuracy", accuracy_tables(our_figures(isogrove, args.data) | theirs))
    if args.speed:
        with TemporaryDirectory() as folder:
            fill(args.page, "speed", speed_table(isogrove, Path(folder)))


if __name__ == "__main__":
    main()
