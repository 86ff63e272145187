"""How well the isolation forest ranks, beside scikit-learn's, once some of a labelled table's cells are NaN."""

import argparse
from pathlib import Path

import numpy as np
import sklearn.ensemble
from sklearn.metrics import average_precision_score, roc_auc_score

import isogrove

FORESTS = {"isogrove": isogrove.IsolationForest, "scikit-learn": sklearn.ensemble.IsolationForest}


def measure(table: Path, share: float, seeds: int, most_rows: int) -> list[list[float]]:
    """For each forest, the means of ROC-AUC, average precision and the share of rows that are flagged."""
    data, figures = np.load(table), []
    rows, labels = data["X"].astype(float), data["y"]
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        chosen = rng.permutation(len(rows))[:most_rows]
        X, y = np.where(rng.random(rows[chosen].shape) < share, np.nan, rows[chosen]), labels[chosen]
        scores = [-forest(random_state=seed).fit(X).score_samples(X) for forest in FORESTS.values()]
        figures.append([[roc_auc_score(y, s), average_precision_score(y, s), (s > 0.5).mean()] for s in scores])
    means: list[list[float]] = np.mean(figures, axis=0).tolist()
    return means


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of .npz files, each with X and y")
    parser.add_argument("--share", type=float, default=0.2, help="of the cells that are blanked, at random")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rows", type=int, default=20_000, help="a longer table is sampled")
    args = parser.parse_args()
    tables = sorted(args.data.glob("*.npz"))
    figures = np.array([measure(table, args.share, args.seeds, args.rows) for table in tables])
    print("| Forest | ROC-AUC | Average precision | Flagged | Sets with the higher ROC-AUC |\n|---|---|---|---|---|")
    for place, name in enumerate(FORESTS):
        auc, precision, flagged = figures[:, place].mean(axis=0)
        wins = (figures[:, place, 0] > figures[:, 1 - place, 0]).sum()
        print(f"| {name} | {auc:.3f} | {precision:.3f} | {flagged:.0%} | {wins} of {len(tables)} |")


if __name__ == "__main__":
    main()
