"""CSV to ranked CSV with polars and a peer: pipeline.py coniferest|isotree INPUT OUTPUT THREADS."""

import sys

import numpy as np
import polars as pl

peer, source, target, threads = sys.argv[1:]
if peer == "coniferest":
    from coniferest.isoforest import IsolationForest

    rows = pl.read_csv(source).drop("label").to_numpy(order="c")
    forest = IsolationForest(n_trees=100, n_subsamples=256, n_jobs=int(threads), random_seed=0).fit(rows)
    scores = -forest.score_samples(rows)
else:
    import isotree

    frame = pl.read_csv(source, null_values="NA", try_parse_dates=True, infer_schema_length=10_000)
    text = pl.col(pl.String)
    numbers = frame.select(pl.exclude(pl.String).to_physical().cast(pl.Float64)).to_numpy()
    codes = frame.select(text.cast(pl.Categorical).to_physical().rank("dense").cast(pl.Float64) - 1).to_numpy()
    rows, categories = np.hstack([numbers, codes]), numbers.shape[1] + np.arange(codes.shape[1])
    trees = isotree.IsolationForest(ntrees=100, sample_size=256, ndim=1, categ_cols=categories, nthreads=int(threads))
    scores = trees.fit(rows).predict(rows)
table = pl.DataFrame({"PointID": np.arange(len(scores)), "AnomalyScore": scores})
table.sort("AnomalyScore", descending=True).write_csv(target, float_precision=6)
