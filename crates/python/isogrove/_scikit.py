"""Builds scikit-learn's own forest around our trees. All use of its private parts is here.

They are imported when they are needed, so that a change to them can break nothing else.
"""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Leaves hold their path lengths to a millionth of the expected one.
LENGTH_TOLERANCE = 1e-4


class NotConvertible(ValueError, AttributeError):
    """It is also an AttributeError, so that `hasattr(forest, "estimators_")` answers."""

    def __str__(self) -> str:
        return f"scikit-learn cannot hold this forest: {self.args[0]}"


def trees(nodes: list[Any], gaps: NDArray[np.float64], sample: int) -> list[Any]:
    """`nodes` are as `Engine.trees` gives them, and `gaps` are what stands for NaN in each feature."""
    from sklearn.ensemble._iforest import _average_path_length
    from sklearn.tree import ExtraTreeRegressor
    from sklearn.tree._tree import NODE_DTYPE, Tree

    # A fit gives it whatever attributes this version of scikit-learn expects.
    pattern = ExtraTreeRegressor(max_features=1, max_depth=max(1, (sample - 1).bit_length()))
    pattern.fit(np.zeros((1, len(gaps))), [0])
    converted = []
    for (lefts, features, rows), (thresholds, lengths) in nodes:
        is_leaf, table = lefts < 0, np.zeros(len(lefts), NODE_DTYPE)
        table["left_child"], table["right_child"] = lefts, np.where(is_leaf, -1, lefts + 1)
        table["feature"], table["threshold"] = features, thresholds
        table["n_node_samples"] = table["weighted_n_node_samples"] = rows
        table["missing_go_to_left"] = gaps[features.clip(0)] <= thresholds
        state = {"max_depth": 0, "node_count": len(table), "nodes": table, "values": np.zeros((len(table), 1, 1))}
        tree = Tree(len(gaps), np.ones(1, np.intp), 1)
        tree.__setstate__(state)
        depths = tree.compute_node_depths() - 1
        tree.max_depth = depths.max()
        if np.abs(depths + _average_path_length(rows) - lengths)[is_leaf].max() > LENGTH_TOLERANCE:
            raise NotConvertible("max_samples changed between warm starts; fit it afresh")
        converted.append(copy(pattern))
        converted[-1].tree_ = tree
    return converted


def forest(ours: Any, trees: list[Any]) -> Any:
    from sklearn.ensemble import IsolationForest
    from sklearn.ensemble._iforest import _average_path_length

    width = ours.n_features_in_
    theirs = IsolationForest(n_estimators=1).fit(np.zeros((2, width)))
    theirs.set_params(**{name: getattr(ours, name) for name in theirs.get_params()} | {"n_estimators": len(trees)})
    theirs.estimators_, theirs.estimators_features_ = trees, len(trees) * [np.arange(width)]
    theirs.offset_ = ours.offset_
    theirs.max_samples_ = theirs._max_samples = ours.max_samples_
    theirs._average_path_length_per_tree = tuple(_average_path_length(own.tree_.n_node_samples) for own in trees)
    theirs._decision_path_lengths = tuple(own.tree_.compute_node_depths() for own in trees)
    # From these, its `estimators_samples_` would make up rows that the trees never saw.
    del theirs._seeds
    if hasattr(ours, "feature_names_in_"):
        theirs.feature_names_in_ = ours.feature_names_in_.copy()
    return theirs
