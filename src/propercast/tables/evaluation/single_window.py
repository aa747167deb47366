"""Recognise forecasts that were all made at one origin, in a table that has only their dates.

Forecasts one step ahead respond to each new outcome. Those from one origin cannot, and most run
along a fixed path. This shows even where noise hides the autocorrelation of their errors.
"""

from collections.abc import Sequence

import numpy as np

from propercast.tables.reading import ForecastBatch
from propercast.tables.reading.batch import PROBABILITIES

#: One window seldom has more dates than the second number. Under the first, no path shows.
FEWEST_DATES, USUAL_WINDOW = 6, 60
SEASONS = (1, 4, 5, 6, 7, 12, 24, 52)  # with 1, the path is a trend
#: A path is fixed if this share of its steps repeat those of a season before, to within the
#: tolerance times its mean step. The rest may be the first steps of an ARIMA, or holidays.
REPEATED, TOLERANCE = 0.75, 0.1


def model_from_one_origin(
    batches: Sequence[ForecastBatch], series: np.ndarray, times: np.ndarray
) -> str | None:
    """A model whose forecasts show that the table is one window, if there is one.

    ``series`` and ``times`` are those of the table's cases. In a long table a fixed path is an
    ordinary baseline, so there every model must have one, and not every path may be flat.
    """
    moving, responsive = None, False
    for batch in batches:
        if batch.kind in PROBABILITIES:  # a constant base rate is the usual baseline
            continue
        order = np.lexsort([times[batch.cases], series[batch.cases]])
        own = series[batch.cases][order]
        # A forecast of volatility responds in its spread, and not in its centre.
        path = (batch.quantile(0.9) if batch.family else batch.columns[-1])[order]
        dates = len(own) / len(np.unique(own))
        if dates < FEWEST_DATES or not path.any():  # zero is a baseline at any horizon
            continue
        with np.errstate(invalid="ignore"):
            steps = np.diff(path)
        usable = (own[1:] == own[:-1]) & np.isfinite(steps)
        if not _repeats(steps[usable], own[1:][usable], dates):
            responsive = True
        elif dates <= USUAL_WINDOW:
            return batch.model
        elif steps[usable].any():
            moving = batch.model
    return None if responsive else moving


def _repeats(steps: np.ndarray, series: np.ndarray, dates: float) -> bool:
    """Whether these steps, in order of series and time, repeat at some season."""
    mean_step = np.bincount(series, abs(steps)) / np.maximum(np.bincount(series), 1)
    for season in (season for season in SEASONS if season <= dates / 2):
        paired = series[season:] == series[:-season]
        alike = abs(steps[season:] - steps[:-season]) <= TOLERANCE * mean_step[series[season:]]
        if np.count_nonzero(alike & paired) > REPEATED * np.count_nonzero(paired):
            return True
    return False
