"""What a check of a batch comes to."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ColumnFinding:
    """How one column of a batch compares with training."""

    name: str
    verdict: Literal["pass", "warn", "fail"]
    change: str
    """What changed, in words. Empty if it passes."""


@dataclass(frozen=True)
class Finding:
    """The verdict of `Detector.check` on a batch."""

    verdict: Literal["pass", "warn", "fail"]
    fraction: float
    """The share of the batch that is unusual or cannot be scored."""
    sentence: str
    """The same, for a person."""
    rows: int
    flagged: int
    unscored: int
    expected_flagged: float
    """How many would be unusual if the batch were like the training rows."""
    columns: tuple[ColumnFinding, ...]
    """One for each feature."""
