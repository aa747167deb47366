"""Why a comparison has no confidence interval: what it has too little of."""

from dataclasses import dataclass
from enum import Enum

from propercast._core.longrun import FEWEST_SERIES, TIMES_PER_STEP

FEWEST_MISSES = 10  # of an extreme quantile, before its losses say which model is better


class Lack(Enum):
    """What is short, with the words that say so."""

    DATES = "the table has no dates"
    SEPARATE_OUTCOMES = "the forecasts overlap"
    TIMES = "horizon {horizon} needs at least {needed} times, got {found}"
    SERIES = "it needs at least {needed} series or groups, got {found}"
    MISSES = (
        "too few misses: the loss differential hardly responds to the outcomes, and its sign turned"
        " in {found} spells, where a rare level needs {needed}"
    )
    EXPECTED_MISSES = (
        "the outcomes that would decide are too rare: a test needs {needed} expected misses that do"
        " not overlap, got {found:.2g}"
    )
    INDEPENDENT_MISSES = (
        "misses are rare and the errors from one origin move together: a test needs enough origins"
        " to expect {needed} independent misses, and these give {found:.2g}"
    )


@dataclass(frozen=True)
class Shortage:
    """How much evidence was ``found``, and how much is ``needed``."""

    lack: Lack
    found: float = 0
    needed: int = 0
    horizon: int = 1

    def __str__(self) -> str:
        return self.lack.value.format(**vars(self))


def fewest_times(horizon: int) -> int:
    """How many times a comparison needs. Overlapping forecasts need more for each step."""
    return 3 if horizon == 1 else TIMES_PER_STEP * horizon


def too_few_times(n: int, horizon: int) -> Shortage | None:
    needed = fewest_times(horizon)
    return Shortage(Lack.TIMES, n, needed, horizon) if n < needed else None


def too_few_clusters(n: int) -> Shortage | None:
    return Shortage(Lack.SERIES, n, FEWEST_SERIES) if n < FEWEST_SERIES else None


def note_of(*remarks: Shortage | str | None) -> str:
    """A result's note, from those of the remarks that apply."""
    return "; ".join(str(remark) for remark in remarks if remark)
