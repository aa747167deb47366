"""Whether there are enough forecasts to compare extreme quantiles, or rare events.

Until such a forecast is missed a few times, the bolder model wins whatever the truth. A table
states its levels and probabilities, so here the misses can be foreseen. Bare losses do not.
"""

import numpy as np
import pandas as pd

from propercast.comparison.shortage import FEWEST_MISSES, Lack, Shortage
from propercast.tables.evaluation.matrix import LossMatrix
from propercast.tables.reading import Schedule

EXTREME = 0.1  # a level or a probability is extreme if it is nearer than this to 0 or 1
#: Others need fewer misses, and only if less than this share of the outcomes should miss them.
SELDOM, FEWEST_SELDOM_MISSES = 0.2, 4
#: Misses are less correlated than the errors behind them, so fewer are needed by that count.
FEWEST_INDEPENDENT_MISSES = 2


def too_few_expected_misses(matrix: LossMatrix, schedule: Schedule | None) -> Shortage | None:
    """For a test across time, ``schedule`` says which forecasts are apt to be missed together."""
    tails = _tails(matrix).round(9)
    if not len(tails) or (tails.max() >= EXTREME and tails.sum() >= SELDOM):
        return None
    needed = FEWEST_MISSES if tails.max() < EXTREME else FEWEST_SELDOM_MISSES
    misses = tails.sum() * len(matrix.cases) / (schedule.overlap if schedule else 1)
    if round(misses, 6) < needed:
        return Shortage(Lack.EXPECTED_MISSES, misses, needed)
    if schedule:
        independent = misses / _design_effect(matrix, schedule)
        if independent < FEWEST_INDEPENDENT_MISSES:
            return Shortage(Lack.INDEPENDENT_MISSES, independent, FEWEST_INDEPENDENT_MISSES)
    return None


def _tails(matrix: LossMatrix) -> np.ndarray:
    """The share of outcomes that should miss each level, or of events that should go the other way.

    One event that went the other way is enough to widen the confidence intervals.
    """
    if matrix.kind != "event":
        return np.minimum(matrix.levels, np.subtract(1, matrix.levels))
    batches = matrix.forecasts()
    if np.ptp(np.concatenate([batch.observed for batch in batches])):
        return np.empty(0)
    return np.array([max(abs(batch.observed - batch.columns[0]).mean() for batch in batches)])


def _design_effect(matrix: LossMatrix, schedule: Schedule) -> float:
    """How many forecasts from one origin are worth one independent one, by their errors' ranks."""
    errors = np.full((len(matrix.models), len(matrix.table.cases)), np.nan)
    for batch in matrix.ranked_batches():
        if batch.model in matrix.models:
            row = matrix.models.index(batch.model)
            errors[row, batch.cases] = batch.observed - batch.columns[0]
    by_series = pd.DataFrame(errors.T[matrix.cases]).groupby(matrix.table.series[matrix.cases])
    ranks = by_series.rank() - (by_series.transform("count") + 1) / 2
    together, apart = ranks.groupby(schedule.origin).sum() ** 2, ranks**2
    return max(together.sum().sum() / apart.sum().sum(), 1) if apart.any(axis=None) else 1
