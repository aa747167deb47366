"""A HAC (heteroskedasticity and autocorrelation consistent) standard error for comparisons.

It is the cosine estimator of Lazarus, Lewis, Stock and Watson (2018). The error of an estimate is
split into one part for each time. Each slow cosine of those parts, squared, estimates the variance,
and their average is used with Student's t. We rescale each cosine so that it is unbiased if the
parts follow an AR(1) process. That working model and the constants are our own, and are measured in
benchmarks/size_power. The model is not fitted to the losses, so a few more rows cannot switch it.
"""

import math
from functools import lru_cache

import numpy as np
import scipy

# The least evidence that a test accepts: across time, and across series.
TIMES_PER_STEP, FEWEST_SERIES = 4, 10
#: How many steps, beyond the horizon, one model's advantage is taken to last. The value was chosen
#: on FluSight 2023-25, retail sales and bike hires.
PERSISTENCE = 2.0
#: Uneven shares cost degrees of freedom until they are worth this many equal ones. Without a limit,
#: a rare event would have about one degree of freedom, however long its record.
ENOUGH_SHARES = 250
#: A sample that is worth under two independent times often holds none of a skewed loss's large
#: values. It keeps only this share of its degrees of freedom.
SHORT_SAMPLE = 0.75


def cosine_count(n: int, horizon: int) -> float:
    """How many cosines to use for ``n`` times. The last may count as a fraction of one."""
    return min(n - 1, 3 * n ** (1 / 3), 1.5 * n / horizon)


def degrees_of_freedom(n: int, horizon: int, persistence: float = PERSISTENCE) -> float:
    """Those of ``n`` times with equal shares."""
    return cosine_count(n, horizon) * (SHORT_SAMPLE if n < 2 * (horizon + persistence) else 1)


def hac_error(
    parts: np.ndarray, shares: np.ndarray, horizon: int, persistence: float
) -> tuple[np.ndarray, np.ndarray]:
    """The standard error and degrees of freedom of each estimate. Arrays are (estimate, time).

    ``parts`` holds each time's part of the estimate's error, and sums to 0. ``shares`` holds each
    time's share of the evidence, and sums to 1. Times before the first share and after the last
    are dropped. If one time holds all the evidence, the standard error is infinite.
    """
    error, df = np.full(len(parts), np.inf), np.ones(len(parts))
    used, length = shares > 0, shares.shape[1]
    windows = used.argmax(axis=1) * (length + 1) + length - used[:, ::-1].argmax(axis=1)
    spread = used.any(axis=1) & (shares.max(axis=1) < 1 - 1e-12)
    for window in np.unique(windows[spread]).tolist():
        rows, (start, stop) = spread & (windows == window), divmod(window, length + 1)
        part, share, n = parts[rows, start:stop], shares[rows, start:stop], stop - start
        # A time with a large share pulls the estimate towards itself, and so hides its own error.
        # The jackknife's factor undoes that. It is 1 if the shares are equal.
        cosines = scipy.fft.dct(part * (1 - 1 / n) / (1 - share), norm="ortho")
        weights = _cosine_weights(n, horizon, persistence)
        error[rows] = np.sqrt(cosines[:, 1 : len(weights) + 1] ** 2 @ weights)
        equal_shares = 1 / (share**2).sum(axis=1)
        evenness = np.minimum(equal_shares / min(n, ENOUGH_SHARES), 1)
        df[rows] = np.maximum(degrees_of_freedom(n, horizon, persistence) * evenness, 1)
    return error, df


@lru_cache(maxsize=256)
def _cosine_weights(n: int, horizon: int, persistence: float) -> np.ndarray:
    """The weight of each squared cosine in the variance of a sum of ``n`` parts."""
    # With this autocorrelation, ``horizon + persistence`` times are worth one independent time.
    worth = horizon + persistence
    lags = np.arange(1, min(n, math.ceil(20 * worth)))  # later correlations are below rounding
    correlation = ((worth - 1) / (worth + 1)) ** lags
    count = cosine_count(n, horizon)
    orders = np.arange(1, math.ceil(count) + 1)
    angles = np.pi * orders[:, None] / n
    # The sum of the products of a cosine with itself, so many lags later.
    overlap = ((n - lags) * np.cos(angles * lags) - np.sin(angles * lags) / np.sin(angles)) / n
    cosine_variances = 1 + 2 * overlap @ correlation
    sum_variance = n + 2 * (n - lags) @ correlation
    # With few times for each step of overlap, a handful of outcomes can all fall on one side, and
    # then the parts agree by luck. This margin brings false winners back to about 7%.
    margin = max(1, 8 * (horizon - 1) / n)
    return margin * np.minimum(count - orders + 1, 1) / count * sum_variance / cosine_variances


def working_correlation(lags: np.ndarray, horizon: int, rho: float) -> np.ndarray:
    """The autocorrelations of a sum of ``horizon`` shocks, passed through an AR(1)."""
    apart = np.arange(1 - horizon, horizon)
    shared = horizon - abs(apart)  # the shocks that two sums this far apart have in common
    return rho ** abs(lags[:, None] - apart) @ shared / (rho ** abs(apart) @ shared)
