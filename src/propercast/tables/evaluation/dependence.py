"""Which forecasts a test across time may take as separate evidence.

A table that states its horizons is believed. One that does not is taken to hold one-step forecasts,
unless its data contradict that. Comparisons, calibration tests and backtests all ask here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from propercast.comparison.shortage import Lack, Shortage
from propercast.tables.evaluation.single_window import model_from_one_origin
from propercast.tables.reading import ForecastBatch, Schedule, Table, TableError, advice
from propercast.tables.reading.batch import PROBABILITIES

#: Errors h steps ahead have a lag-1 autocorrelation of about 1 - 1/h, and one step ahead of 0.
HIGHEST_AUTOCORRELATION = 0.7
#: In a series of n steps the estimate falls short by up to about 6 / n, even for a random walk. The
#: limit is lowered by as much, but not so far that independent errors would often pass it.
SHORTFALL, LOWEST_LIMIT = 6, 0.5


@dataclass(frozen=True)
class UnknownHorizon(Shortage):
    """The table gives no horizon, and the autocorrelation ``found`` is too high for one step."""

    lack: Lack = Lack.SEPARATE_OUTCOMES
    measured: str = "every model's errors"

    def __str__(self) -> str:
        return (
            f"the table gives no horizon, and {self.measured} are strongly autocorrelated "
            f"({self.found:.2f} at lag 1), as if the forecasts overlap. Say how many steps ahead "
            f"they are: {advice(horizon=10)} for ten, or {advice(horizon=1)} for one"
        )


@dataclass(frozen=True)
class SingleWindow(UnknownHorizon):
    """The table has dates alone, and the forecasts of ``model`` look like one origin's."""

    model: str = ""

    def __str__(self) -> str:
        return (
            f"the table gives no horizon, and the forecasts of {self.model} stay flat, follow a "
            "trend or repeat a season, as if all were made at one origin. If so, backtest from "
            f"several origins. If each is one step ahead, pass {advice(horizon=1)}"
        )


@dataclass(frozen=True)
class RepeatedOutcome(Shortage):
    """Each series is one question, which was forecast on many dates."""

    lack: Lack = Lack.SEPARATE_OUTCOMES

    def __str__(self) -> str:
        return "each series has one outcome, forecast on many dates, so dates add no evidence"


@dataclass(frozen=True, eq=False)
class Timing:
    """When some forecasts of a table were made. ``horizon`` is the user's, if they gave one."""

    table: Table
    batches: Sequence[ForecastBatch] = ()
    horizon: int | None = None

    @property
    def one_origin(self) -> bool:
        """In Nixtla's layout, dates with no cutoff are the steps of one forecast."""
        table = self.table
        return has_dates_alone(table) and table.schema.layout == "nixtla" and not self.horizon

    def schedule(self, cases: np.ndarray) -> Schedule | None:
        """The origin of each of these cases, and their overlap. None if they have no dates."""
        if self.one_origin:
            return Schedule(np.zeros(len(cases), int), 1)
        schedule = self.table.schedule(cases)
        return schedule and Schedule(schedule.origin, max(schedule.overlap, self.horizon or 1))

    @cached_property
    def obstacle(self) -> Shortage | None:
        """Why there can be no test across time, however many dates there are."""
        table, clock = self.table, self.table.schema.time or self.table.schema.origin
        if gives_horizon(table) or clock is None or self.one_origin:
            return None
        if _repeats_outcomes(table, self.batches):
            return RepeatedOutcome()
        if self.horizon:
            return None
        times = table.cases[clock].to_numpy()
        if autocorrelated := self._autocorrelated(times):
            return autocorrelated
        model = table.schema.time and model_from_one_origin(self.batches, table.series, times)
        return SingleWindow(model=model) if model else None

    def _autocorrelated(self, times: np.ndarray) -> UnknownHorizon | None:
        found = []
        for batch in self.batches:
            series = self.table.series[batch.cases]
            order = np.lexsort([times[batch.cases], series])
            found.append(autocorrelation((batch.observed - _centre(batch))[order], series[order]))
            if found[-1] <= _limit(len(series) / np.count_nonzero(np.bincount(series))):
                return None
        known = [value for value in found if not np.isnan(value)]
        return UnknownHorizon(found=min(known)) if known else None


def obstacle_to_backtest(
    table: Table, outcomes: np.ndarray, horizon: int | None
) -> Shortage | None:
    """The checks for one series' outcomes. Its errors are no guide: their clustering is tested."""
    if gives_horizon(table):
        return None
    if table.schema.origin and len(outcomes) > 1 and not np.ptp(outcomes):
        return RepeatedOutcome()
    if horizon:
        return None
    # Without this clipping, one long crash could pass for overlap, and so escape the tests.
    ordinary = outcomes.clip(*np.quantile(outcomes, [0.1, 0.9]))
    found = autocorrelation(ordinary, np.zeros(len(outcomes), int))
    too_high = found > _limit(len(outcomes))
    return UnknownHorizon(found=found, measured="the outcomes") if too_high else None


def autocorrelation(values: np.ndarray, series: np.ndarray) -> float:
    """At lag 1 within series, for values in order of series and time. NaN if nothing varies.

    This is one minus half of von Neumann's ratio, which is unbiased for independent values.
    """
    finite = np.isfinite(values)
    values, series = values[finite], series[finite]
    means = np.bincount(series, values) / np.maximum(np.bincount(series), 1)
    changes = np.diff(values)[series[1:] == series[:-1]]
    if not changes.any():
        return np.nan
    return float(1 - (changes**2).sum() / (2 * ((values - means[series]) ** 2).sum()))


def gives_horizon(table: Table) -> bool:
    return bool(table.schema.horizon or (table.schema.origin and table.schema.time))


def has_dates_alone(table: Table) -> bool:
    """Whether the table says what date each forecast is for, but not when it was made."""
    return bool(table.schema.time) and not (table.schema.origin or table.schema.horizon)


def require_horizon_fits(table: Table, horizon: int, overlap: int) -> None:
    """Refuse a horizon that is shorter than the overlap that the table itself shows."""
    if horizon < overlap:
        raise TableError(
            table.source,
            f"its own origins and horizons show that a forecast spans {overlap} origins, "
            f"so leave out {advice(horizon=horizon)}",
        )


def _limit(length: float) -> float:
    return max(HIGHEST_AUTOCORRELATION - SHORTFALL / length, LOWEST_LIMIT)


def _repeats_outcomes(table: Table, batches: Sequence[ForecastBatch]) -> bool:
    outcomes = np.full(len(table.cases), np.nan)
    for batch in batches:
        outcomes[batch.cases] = batch.observed
    known = ~np.isnan(outcomes)
    outcomes, series = outcomes[known], table.series[known]
    last = np.empty(series.max() + 1)
    last[series] = outcomes
    repeated = np.bincount(series).max() > 1 and (outcomes == last[series]).all()
    # One number on every date that is forecast, such as 0 in a table of errors, is no question.
    # But events may all have turned out the same way.
    events = all(batch.kind in PROBABILITIES for batch in batches)
    return bool(repeated and (events or table.schema.time is None or np.ptp(outcomes)))


def _centre(batch: ForecastBatch) -> np.ndarray:
    """A point that stands for each forecast."""
    if batch.family:
        return batch.quantile(0.5)
    if batch.kind == "category":
        return batch.values() @ np.arange(len(batch.columns))
    with np.errstate(invalid="ignore"):  # an infinite interval has no centre
        return np.sum(batch.columns, axis=0) / len(batch.columns)
