"""The detectors that scikit-learn does not have. `Detector` describes the parameters that they share."""

from typing import Literal, TypeAlias, get_args

from . import _parameters as parameters
from ._base import Detector, Settings, Shape

Family: TypeAlias = Literal["gaussian", "frank", "clayton", "gumbel"]


class ExtendedIsolationForest(Detector):
    """A forest with slanted splits, whose leaves count the distance to the nearest training row.

    Parameters
    ----------
    n_estimators, max_samples, random_state
        As in `IsolationForest`.
    extension_level : int or None
        A split combines at most this many features and one more. None combines all.
    auto_scale : bool
        Whether each feature is measured in units of its range.
    nearest : bool
        Whether the distance to the nearest training row counts.
    contamination, n_jobs, mode
        See `Detector`. "auto" flags from half way between the lowest and the highest possible score.
    """

    _name = "extended"

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: parameters.Samples = "auto",
        extension_level: int | None = None,
        auto_scale: bool = True,
        nearest: bool = True,
        contamination: parameters.Contamination = "auto",
        n_jobs: int | None = None,
        random_state: parameters.Seed = None,
        mode: parameters.Mode = "workstealing",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.extension_level = extension_level
        self.auto_scale = auto_scale
        self.nearest = nearest
        self.random_state = random_state
        self.contamination, self.n_jobs, self.mode = contamination, n_jobs, mode

    def _settings(self, shape: Shape) -> Settings:
        level = self.extension_level
        return {
            "trees": parameters.whole("n_estimators", self.n_estimators, 1),
            "sample": parameters.sample(self.max_samples, shape[0]),
            "extension_level": None if level is None else parameters.whole("extension_level", level, 0),
            "auto_scale": parameters.flag("auto_scale", self.auto_scale),
            "nearest": parameters.flag("nearest", self.nearest),
            "seed": parameters.seed(self.random_state),
        }

    @staticmethod
    def _parameters(settings: Settings) -> Settings:
        own = {name: settings[name] for name in ["extension_level", "auto_scale", "nearest"]}
        return parameters.of_forest(settings) | own


class Ensemble(Detector):
    """Distances to the nearest row of many small samples. It has nothing to tune.

    Parameters
    ----------
    random_state
        As in `IsolationForest`.
    contamination, n_jobs, mode
        See `Detector`. "auto" flags about 1% of clean rows.
    """

    _name = "ensemble"
    _is_set_for_new_rows = True

    def __init__(
        self,
        *,
        contamination: parameters.Contamination = "auto",
        n_jobs: int | None = None,
        random_state: parameters.Seed = None,
        mode: parameters.Mode = "workstealing",
    ) -> None:
        self.random_state = random_state
        self.contamination, self.n_jobs, self.mode = contamination, n_jobs, mode

    def _settings(self, shape: Shape) -> Settings:
        return {"seed": parameters.seed(self.random_state)}

    @staticmethod
    def _parameters(settings: Settings) -> Settings:
        return {"random_state": settings["seed"]}


class HBOS(Detector):
    """The histogram-based outlier score. `explain` gives each column's exact share of it.

    Parameters
    ----------
    bins : int or "sqrt"
        The bins of each column; "sqrt" is the square root of the number of rows.
    random_state
        Decides only which rows of a long table are used and kept.
    contamination, n_jobs, mode
        See `Detector`. "auto" flags about 1% of clean rows.
    """

    _name = "hbos"
    _is_set_for_new_rows = True

    def __init__(
        self,
        *,
        bins: int | Literal["sqrt"] = 20,
        contamination: parameters.Contamination = "auto",
        n_jobs: int | None = None,
        random_state: parameters.Seed = 42,
        mode: parameters.Mode = "workstealing",
    ) -> None:
        self.bins = bins
        self.random_state = random_state
        self.contamination, self.n_jobs, self.mode = contamination, n_jobs, mode

    def _settings(self, shape: Shape) -> Settings:
        bins = "sqrt" if self.bins == "sqrt" else {"count": parameters.whole("bins, unless 'sqrt',", self.bins, 2)}
        return {"bins": bins, "seed": parameters.seed(self.random_state)}

    @staticmethod
    def _parameters(settings: Settings) -> Settings:
        bins = settings["bins"]
        return {"bins": bins if bins == "sqrt" else bins["count"], "random_state": settings["seed"]}


class Copula(Detector):
    """For two columns that move together: finds the rows whose second value is unlikely given the first.

    Parameters
    ----------
    family : "gaussian", "frank", "clayton", "gumbel" or None
        None takes the one with the highest likelihood; `model_` tells which.
    level : float
        The band of ordinary rows runs from this conditional quantile to one minus it.
    random_state
        Decides only which rows of a long table are kept.
    contamination, n_jobs, mode
        See `Detector`. "auto" flags as the command line does.
    """

    _name = "copula"

    def __init__(
        self,
        *,
        family: Family | None = None,
        level: float = 0.05,
        contamination: parameters.Contamination = "auto",
        n_jobs: int | None = None,
        random_state: parameters.Seed = 42,
        mode: parameters.Mode = "workstealing",
    ) -> None:
        self.family = family
        self.level = level
        self.random_state = random_state
        self.contamination, self.n_jobs, self.mode = contamination, n_jobs, mode

    def _settings(self, shape: Shape) -> Settings:
        if self.family not in (None, *get_args(Family)):
            raise parameters.wrong("family", f"None or one of {', '.join(get_args(Family))}", self.family)
        level = parameters.share("level", self.level, 0.5, "")
        return {"family": self.family, "level": level, "seed": parameters.seed(self.random_state)}

    @staticmethod
    def _parameters(settings: Settings) -> Settings:
        return {"family": settings["family"], "level": settings["level"], "random_state": settings["seed"]}


class FusionRP(Detector):
    """For counts of events: finds the cells that hold too many entities or too few.

    The all-zero cell is outside the model, and scores NaN. `explain` does not apply.

    Parameters
    ----------
    entities : bool
        Whether a row is one entity. Otherwise it is a cell, whose last column counts the entities in it.
    contamination, n_jobs, mode
        See `Detector`. "auto" flags the cells whose expected count is outside their interval.
    """

    _name = "fusionrp"

    def __init__(
        self,
        *,
        entities: bool = False,
        contamination: parameters.Contamination = "auto",
        n_jobs: int | None = None,
        mode: parameters.Mode = "workstealing",
    ) -> None:
        self.entities = entities
        self.contamination, self.n_jobs, self.mode = contamination, n_jobs, mode

    def _settings(self, shape: Shape) -> Settings:
        return {"entities": parameters.flag("entities", self.entities)}

    @staticmethod
    def _parameters(settings: Settings) -> Settings:
        return settings
