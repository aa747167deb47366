"""From a matrix of losses to its ranking, with intervals across time and across series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from propercast.calibration.panel import Across
from propercast.comparison.intervals import (
    Intervals,
    intervals_across_series,
    intervals_across_time,
)
from propercast.comparison.losses import rounding
from propercast.comparison.pairwise import PairSums, Pairwise, RelativeSkill, has_share
from propercast.comparison.ranking import Ranking
from propercast.comparison.shortage import Lack, Shortage
from propercast.tables.evaluation.extremes import too_few_expected_misses
from propercast.tables.evaluation.matrix import LossMatrix
from propercast.tables.reading.keys import firsts, number

MOST_PADDING = 2  # how many times larger than its losses a padded array may be


def rank(matrix: LossMatrix, sums: PairSums | None = None) -> Ranking | None:
    """All the models, with no intervals, or None if none has a loss.

    ``sums`` stand in for the matrix's own losses, such as those of one group.
    """
    sums = matrix.pair_sums() if sums is None else sums
    if not sums.counts.any():
        return None
    skill = RelativeSkill(sums, matrix.baseline_row(sums.counts), matrix.options.min_share)
    return Ranking(matrix.models, skill, squared=matrix.score == "rmse")


def rank_with_intervals(matrix: LossMatrix) -> Ranking:
    """The models that have their share of the forecasts, with both kinds of interval.

    Some model must have a loss.
    """
    counts, models = matrix.counts, np.array(matrix.models, object)
    kept = has_share(counts, matrix.baseline_row(counts), matrix.options.min_share)
    matrix = matrix.of_models(list(models[kept]))
    matrix = matrix.subset(~np.isnan(matrix.losses).all(axis=0))

    ranking, across_time = ranked_across(matrix, "time")
    _, across_series = ranked_across(matrix, "series")
    means = np.nansum(matrix.losses, axis=1) / (~np.isnan(matrix.losses) @ matrix.weights)
    return replace(
        ranking,
        across_time=across_time,
        across_series=across_series,
        mean_loss=matrix.rooted(means),
        left_out=tuple(models[~kept & (counts > 0)]),
    )


def ranked_across(matrix: LossMatrix, across: Across) -> tuple[Ranking, Intervals]:
    """The ranking, and its intervals across ``time`` or ``series``. All models are opponents."""
    baseline = matrix.baseline_row(matrix.counts)
    chosen = baseline is not None

    def pairs_in(losses: np.ndarray) -> Pairwise:
        return Pairwise(losses, None, baseline, min_share=0)

    schedule = matrix.timing.schedule(matrix.cases) if across == "time" else None
    if across == "series":
        pairs = pairs_in(_by_unit(matrix.losses, clusters(matrix)))
        intervals = intervals_across_series(pairs, np.arange(len(pairs.weights)), chosen)
    elif schedule:
        order = np.argsort(matrix.table.series[matrix.cases], kind="stable")
        pairs = pairs_in(_by_unit(matrix.losses[:, order], schedule.origin[order]))
        intervals = intervals_across_time(pairs, schedule.overlap, chosen, rounding(matrix.losses))
    else:
        pairs = pairs_in(matrix.losses[:, None])
        intervals = intervals_across_time(pairs, 1, chosen, rounding(matrix.losses))

    intervals = replace(
        intervals, low=matrix.rooted(intervals.low), high=matrix.rooted(intervals.high)
    )
    if across == "time" and not schedule:
        intervals = withheld(replace(intervals, units=0, shortages={}), Shortage(Lack.DATES))
    elif across == "time" and (obstacle := matrix.timing.obstacle):
        intervals = withheld(replace(intervals, shortages={}), obstacle)
    elif shortage := too_few_expected_misses(matrix, schedule):
        intervals = withheld(intervals, shortage)
    skill: RelativeSkill = pairs
    if (pairs.counts != matrix.counts).any():  # some cases were added up
        skill = RelativeSkill(matrix.pair_sums(), baseline, min_share=0)
    return Ranking(matrix.models, skill, squared=matrix.score == "rmse"), intervals


def withheld(intervals: Intervals, shortage: Shortage) -> Intervals:
    """No interval and no chance for any model, and so none ruled out."""
    none, every = np.full(len(intervals.low), np.nan), np.ones(len(intervals.low), bool)
    return replace(
        intervals,
        low=none,
        high=none,
        p_value=none,
        best=every,
        versus=replace(intervals.versus, error=none),
        shortages={**intervals.shortages, shortage: every},
    )


def clusters(matrix: LossMatrix) -> np.ndarray:
    """Number the matrix's cases by what may be taken as independent: the cluster or the series.

    Pooled targets of one series are one cluster.
    """
    table, schema = matrix.table, matrix.table.schema
    series = schema.series or [name for name in (schema.line, schema.target) if name]
    numbers = table.groups([table.cluster] if table.cluster else series)
    return pd.factorize(numbers[matrix.cases])[0]


def _by_unit(losses: np.ndarray, units: np.ndarray) -> np.ndarray:
    """From (model, case) to (model, unit, place), padded with NaN. ``units`` numbers the cases."""
    place = _places(units)
    usual = len(units) / (units.max() + 1)
    if place.max() >= MOST_PADDING * usual:
        # A comparison needs only each unit's sums over the cases that two models share. So beyond
        # the usual size, the cases of a unit that the same models forecast are added up.
        crowded = place >= usual
        rest, owners = losses[:, crowded], units[crowded]
        alike = number([owners, *np.isnan(rest).astype(np.int8)], len(owners))
        losses = np.hstack([losses[:, ~crowded], [np.bincount(alike, row) for row in rest]])
        units = np.concatenate([units[~crowded], owners[firsts(alike)]])
        place = _places(units)
    padded = np.full((len(losses), units.max() + 1, place.max() + 1), np.nan)
    padded[:, units, place] = losses
    return padded


def _places(units: np.ndarray) -> np.ndarray:
    """For each case, how many before it are of the same unit."""
    order, sizes = np.argsort(units, kind="stable"), np.bincount(units)
    place = np.empty_like(units)
    place[order] = np.arange(len(units)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return place
