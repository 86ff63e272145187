"""CSV to ranked CSV with polars and coniferest: pipeline.py INPUT OUTPUT THREADS."""

import sys

import numpy as np
import polars as pl
from coniferest.isoforest import IsolationForest

source, target, threads = sys.argv[1:]
rows = pl.read_csv(source).drop("label").to_numpy(order="c")
forest = IsolationForest(n_trees=100, n_subsamples=256, n_jobs=int(threads), random_seed=0).fit(rows)
table = pl.DataFrame({"PointID": np.arange(len(rows)), "AnomalyScore": -forest.score_samples(rows)})
table.sort("AnomalyScore", descending=True).write_csv(target, float_precision=6)
