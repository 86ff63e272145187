"""Fast anomaly detectors with the interface of scikit-learn.

>>> import numpy as np
>>> from isogrove import IsolationForest
>>> rows = np.random.default_rng(0).normal(size=(1000, 3))
>>> IsolationForest(random_state=0).fit(rows).predict([[0, 0, 0], [9, 9, 9]])
array([ 1, -1])
"""

from ._auto import AutoDetector
from ._base import Detector, load
from ._detectors import HBOS, Copula, Ensemble, ExtendedIsolationForest, FusionRP
from ._findings import ColumnFinding, Finding
from ._forest import IsolationForest
from ._native import VERSION

__version__ = VERSION
__all__ = [
    "HBOS",
    "AutoDetector",
    "ColumnFinding",
    "Copula",
    "Detector",
    "Ensemble",
    "ExtendedIsolationForest",
    "Finding",
    "FusionRP",
    "IsolationForest",
    "load",
]
