"""How sure a ranking is: confidence intervals, chances, and the models that may be best.

Relative skill averages over all opponents, so where forecasts are missing a third model can move
it. Whatever leads to a decision is therefore worked out head to head, on the cases that two models
share. With no forecast missing, the two agree exactly.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy

from propercast._core.longrun import PERSISTENCE, degrees_of_freedom, hac_error
from propercast.comparison.estimate import WIDEST, Estimate
from propercast.comparison.losses import too_few_misses
from propercast.comparison.pairwise import Pairwise
from propercast.comparison.series import by_cluster, jackknife
from propercast.comparison.shortage import Shortage, too_few_clusters, too_few_times

SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False)
class Intervals:
    """How sure a ranking is, across time or across series. Each array has a value a model."""

    low: np.ndarray  # the confidence interval for its relative skill
    high: np.ndarray
    p_value: np.ndarray  # against the baseline
    best: np.ndarray  # no opponent is shown to beat it
    trailing: np.ndarray  # it is among those, yet lost to a model that is ruled out
    units: int  # how many origins, or clusters of series, there are
    horizon: int  # how many of those origins one forecast spans
    shortages: Mapping[Shortage, np.ndarray]  # for each reason, the models that have no interval
    versus: Estimate  # head to head with the baseline, as a log ratio or a mean difference
    shared_units: np.ndarray  # how many units it shares with the baseline
    gaps: bool  # some loss is negative, so that differences stand in for ratios
    timed: bool  # the units are origins

    @property
    def chance(self) -> np.ndarray:
        """The probability that it beats the baseline over as many units again."""
        return self.versus.chance

    @property
    def too_wide(self) -> np.ndarray:
        """Whether its confidence interval is too wide to be worth stating."""
        return (self.high > WIDEST * self.low) & (not self.gaps)

    def bounds(self, confidence: float) -> np.ndarray:
        """The lower and upper bound on its head-to-head result, each one-sided at this level."""
        return _as_stated(self.versus.bounds(confidence), self.gaps)

    def units_to_decide(self, confidence: float, limit: float | None = None) -> np.ndarray:
        """About how many shared units, in all, would put a one-sided bound beyond ``limit``.

        The limit is a ratio or a difference, and by default a tie. The answer supposes that the
        result and its noise stay as they are, so that many units decide about half of the time.
        It is infinite if 1,000 times the present number would not do, and NaN with no interval.
        """
        threshold = 0.0 if limit is None else limit if self.gaps else np.log(limit)
        needed = np.full(len(self.low), np.nan)
        for i in np.flatnonzero(~np.isnan(self.versus.error)).tolist():
            now = int(self.shared_units[i])
            counts = np.unique(np.geomspace(now, 1000 * now, 400).round().astype(int))
            terms = counts
            if self.timed:
                terms = np.array([degrees_of_freedom(n, self.horizon) for n in counts])
            quantiles = scipy.special.stdtrit(self.versus.df[i] * terms / terms[0], confidence)
            margins = quantiles * self.versus.error[i] * np.sqrt(now / counts)
            enough = counts[margins < abs(self.versus.value[i] - threshold)]
            needed[i] = enough[0] if len(enough) else np.inf
        return needed


@dataclass(frozen=True)
class _Evidence:
    """What differs between a comparison across time and one across series."""

    units: int
    horizon: int | None  # None across series
    by_unit: Callable[[np.ndarray], np.ndarray]  # turns a value a row into a value a unit
    standard_error: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
    too_few: Callable[[int], Shortage | None]  # of a number of units
    too_rare: Callable[[int, int], Shortage | None]  # of the positions of two models


def intervals_across_time(
    pairs: Pairwise, horizon: int, chosen: bool, noise: float, persistence: float = PERSISTENCE
) -> Intervals:
    """From losses whose rows are times. ``chosen`` says that the baseline was named in advance.

    ``noise`` is the relative size of the losses' rounding errors.
    """
    losses, weights = pairs.losses, pairs.weights
    evidence = _Evidence(
        units=len(weights),
        horizon=horizon,
        by_unit=lambda values: values,
        standard_error=partial(hac_error, horizon=horizon, persistence=persistence),
        too_few=partial(too_few_times, horizon=horizon),
        too_rare=lambda i, j: too_few_misses(losses[i], losses[j], weights, horizon, noise),
    )
    return _intervals(pairs, evidence, chosen)


def intervals_across_series(pairs: Pairwise, clusters: np.ndarray, chosen: bool) -> Intervals:
    """From losses whose rows are series, each in the cluster of that number."""
    evidence = _Evidence(
        units=int(clusters.max()) + 1,
        horizon=None,
        by_unit=partial(by_cluster, labels=clusters),
        standard_error=partial(jackknife, gaps=pairs.gaps),
        too_few=too_few_clusters,
        too_rare=lambda i, j: None,
    )
    return _intervals(pairs, evidence, chosen)


def _intervals(pairs: Pairwise, evidence: _Evidence, chosen: bool) -> Intervals:
    base, present = pairs.baseline, pairs.counts > 0
    rivals = max(1, int(pairs.ranked.sum()) - 1)
    matches, shared_units = _head_to_head(pairs, evidence)

    lacks = [evidence.too_few(n) for n in shared_units[:, base].tolist()]
    error = matches.error[:, base].copy()
    for i in np.flatnonzero(~np.isnan(error)).tolist():
        if lack := evidence.too_rare(i, base):
            lacks[i], error[i] = lack, np.nan
    short = {lack: present & [own == lack for own in lacks] for lack in lacks if lack}
    versus = Estimate(matches.value[:, base], error, matches.df[:, base])

    # If luck helped to pick the baseline, Bonferroni's rule widens the intervals.
    looks = 1 if chosen else rivals
    relative = _relative_skill(pairs, evidence, versus)
    low, high = relative.interval(1 - SIGNIFICANCE / looks)
    ends = np.array([np.minimum(low, versus.value), np.maximum(high, versus.value)])
    p_value = np.minimum(looks * relative.p_value, 1)
    p_value[(np.sign(relative.value) != np.sign(versus.value)) & ~np.isnan(p_value)] = 1
    p_value[base] = error[base] = np.nan  # the baseline does not play itself

    # Ruling out the trailing models too would be unsafe: a near copy of the leader is easy to rule
    # out, and a model as good as the leader trails that copy about half of the time.
    best = _may_be_best(pairs, evidence, matches, rivals)
    lost = (matches.value > 0) & ~np.isnan(matches.error)
    low, high = _as_stated(ends, pairs.gaps)
    return Intervals(
        low=low,
        high=high,
        p_value=p_value,
        best=best,
        trailing=best & (lost & ~best).any(axis=1),
        units=evidence.units,
        horizon=evidence.horizon or 1,
        shortages={lack: models for lack, models in short.items() if models.any()},
        versus=versus,
        shared_units=shared_units[:, base],
        gaps=pairs.gaps,
        timed=evidence.horizon is not None,
    )


def _head_to_head(pairs: Pairwise, evidence: _Evidence) -> tuple[Estimate, np.ndarray]:
    """At [i, j], the result of model i against model j, and how many units the two share."""
    made = np.array([((pairs.weights > 0) & ~np.isnan(x)).any(axis=1) for x in pairs.losses])
    units = np.diag(np.count_nonzero(evidence.by_unit(made), axis=1))
    error, df = np.zeros(units.shape), np.full(units.shape, np.inf)
    for first, second, *by_row in pairs.pair_influence():
        parts, shares, sizes = map(evidence.by_unit, by_row)
        found = *evidence.standard_error(parts, shares), np.count_nonzero(sizes, axis=1)
        for table, values in zip((error, df, units), found, strict=True):
            table[first, second] = table[second, first] = values
    enough = [n for n in np.unique(units).tolist() if not evidence.too_few(n)]
    tested = np.isin(units, enough) & pairs.met & np.outer(pairs.ranked, pairs.ranked)
    return Estimate(pairs.head_to_head, np.where(tested, error, np.nan), df), units


def _relative_skill(pairs: Pairwise, evidence: _Evidence, versus: Estimate) -> Estimate:
    """Each model's strength minus the baseline's. It is never surer than their own match."""
    base = pairs.baseline
    parts, shares = map(evidence.by_unit, pairs.influence())
    own = shares if pairs.gaps else np.maximum(shares + parts / 2, 0)
    error, df = evidence.standard_error(parts - parts[base], (own + own[base]) / 2)
    error[base] = 0
    return Estimate(
        pairs.contrast(base), np.maximum(error, versus.error), np.minimum(df, versus.df)
    )


def _may_be_best(
    pairs: Pairwise, evidence: _Evidence, matches: Estimate, rivals: int
) -> np.ndarray:
    """The models that no opponent beats in a one-sided test, by Bonferroni's rule."""
    beaten = (matches.p_worse <= SIGNIFICANCE / rivals) & pairs.opponent
    # A win that rests on too few misses rules no one out.
    best = np.array(
        [
            all(evidence.too_rare(i, j) for j in np.flatnonzero(winners).tolist())
            for i, winners in enumerate(beaten)
        ]
    )
    best &= (pairs.counts > 0) & ~(pairs.infinite & ~np.isnan(matches.error).all())
    best[pairs.recommended] = True  # with missing forecasts, wins can go round in a circle
    return best


def _as_stated(values: np.ndarray, gaps: bool) -> np.ndarray:
    """Mean differences as they are, and log ratios as ratios."""
    with np.errstate(over="ignore"):
        return values if gaps else np.exp(values)
