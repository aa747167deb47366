"""Simulated losses whose expected values are known, for comparison.py.

The constants of the comparison methods were chosen on the ``FIRST`` sets. The ``SECOND`` sets were
written down before that and run after it, so they show how the methods do on processes that they
were not made for. The ``THIRD`` set was written down after a rule had changed in answer to the
second, and run once. Do not tune on them.

Arrays are (run, time, series). A state is known at the origin, and the noise is not.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import optimize, signal, special, stats

import propercast as pc

GRID = np.linspace(-7, 7, 5601)  # for expectations over standard normal noise
DENSITY = stats.norm.pdf(GRID) / stats.norm.pdf(GRID).sum()
STATES = np.linspace(-5, 5, 81)
T4 = stats.t.isf(special.ndtr(-GRID), 4) / np.sqrt(2)


def shared(rng, shape, share=0.5):
    """Standard normal shocks, with this share of their variance common to all series."""
    common = rng.normal(size=(*shape[:-1], 1))
    return np.sqrt(share) * common + np.sqrt(1 - share) * rng.normal(size=shape)


def summed(rng, shape, horizon):
    """The errors of a random walk: each is the sum of the next ``horizon`` shocks."""
    runs, n, series = shape
    shocks = shared(rng, (runs, n + horizon - 1, series))
    return sliding_window_view(shocks, horizon, axis=1).sum(axis=-1) / np.sqrt(horizon)


def in_blocks(rng, shape, horizon):
    """Every ``horizon`` forecasts in a row aim at one outcome, which is nearly common to series."""
    runs, n, series = shape
    shocks = shared(rng, (runs, n // horizon + 1, series), 0.9)
    return np.repeat(shocks, horizon, axis=1)[:, :n]


def wandering(rho):
    """A standard normal AR(1) state."""

    def state(rng, shape):
        shocks = shared(rng, shape, 0.8)
        shocks[:, 1:] *= np.sqrt(1 - rho**2)
        return signal.lfilter([1], [1, -rho], shocks, axis=1)

    return state


def regimes(rng, shape):
    """A standard normal state that is drawn afresh every 50 times, on average."""
    regime = (rng.random(shape[:2]) < 0.02).cumsum(axis=1)
    levels = rng.normal(size=(shape[0], shape[1] + 1))
    return np.take_along_axis(levels, regime, axis=1)[..., None] + np.zeros(shape)


def steady(rng, shape):
    return np.zeros(shape)


def level(rng, shape):
    return np.ones(shape)


def epidemic(rng, shape):
    """One wave, which peaks at twenty times the quiet level, in series of unlike size."""
    runs, n, series = shape
    distance = np.linspace(0, 1, n)[:, None] - rng.uniform(0.3, 0.7, (runs, 1, 1))
    return np.exp(3 * np.exp(-((distance / 0.25) ** 2)) + rng.normal(size=(runs, 1, series)))


def growth(rng, shape):
    """Tenfold growth, and every seventh time three times the rest."""
    n = shape[1]
    return (np.logspace(0, 1, n) * np.where(np.arange(n) % 7 == 5, 3, 1))[:, None] * np.ones(shape)


def volatile(rho, spread):
    return lambda rng, shape: np.exp(spread * wandering(rho)(rng, shape))


def heavy(noise):
    """Student-t noise with 4 degrees of freedom and unit variance."""
    return np.interp(noise, GRID, T4)


@dataclass
class Pair:
    """Two forecasters, set to have the same expected loss in the long run."""

    name: str
    loss: Callable  # of the state, the noise and a forecaster's setting
    setting: float  # A's
    between: tuple[float, float]  # where B's lies
    state: Callable = steady
    size: Callable = level  # multiplies both losses
    noise: Callable = summed
    missing: float = 0.0

    def table(self, setting):
        """The expected loss in each of ``STATES``."""
        states = STATES * (self.state is not steady)
        return self.loss(*np.broadcast_arrays(states[:, None], GRID), setting) @ DENSITY

    @cached_property
    def forecasters(self):
        """The setting and the table of expected losses of A and of B."""
        ours, chance = self.table(self.setting), stats.norm.pdf(STATES)
        rival = optimize.brentq(lambda x: (self.table(x) - ours) @ chance, *self.between, xtol=1e-7)
        return (self.setting, ours), (rival, self.table(rival))

    def draw(self, rng, shape, horizon):
        """Losses and their expected values at the origin, each (run, model, time, series)."""
        state, noise = self.state(rng, shape), self.noise(rng, shape, horizon)
        size = np.where(rng.random(shape) < self.missing, np.nan, self.size(rng, shape))
        losses = [size * self.loss(state, noise, setting) for setting, _ in self.forecasters]
        expected = [size * np.interp(state, STATES, table) for _, table in self.forecasters]
        return np.stack(losses, axis=1), np.stack(expected, axis=1)


def biased(state, noise, bias):
    return pc.crps(noise + 0.3 * state, pc.Normal(bias, 1))


def spread(state, noise, sd):
    return pc.crps(noise * np.exp(0.35 * state), pc.Normal(0, sd))


def lognormal(state, noise, guess):
    return abs(np.exp(0.8 * noise) - guess)


def squared_lognormal(state, noise, guess):
    return (np.exp(0.5 * noise) - guess) ** 2


@dataclass(frozen=True)
class Pinball:
    """The loss of a quantile at this level, for outcomes that are a function of the noise."""

    level: float
    outcome: Callable = np.asarray

    def __call__(self, state, noise, quantile):
        return pc.pinball(self.outcome(noise), quantile, self.level)


FIRST_PAIRS = [
    Pair("opposite biases", biased, 0.5, (-2, 0)),
    Pair("narrow against wide", spread, 0.6, (1, 3)),
    Pair("skewed outcomes", lognormal, 0.6, (1, 4)),
    Pair("skewed outcomes, squared error", squared_lognormal, 0.8, (1.14, 4)),
    Pair("an epidemic wave", spread, 0.6, (1, 3), size=epidemic),
    Pair("a gap that follows volatility", spread, 0.6, (1.1, 3), state=wandering(0.98)),
    Pair("a lead that wanders", biased, 0.5, (-2, 0), state=wandering(0.8)),
    Pair("1% quantiles", Pinball(0.01), -2.1, (-4, -2.33)),
    Pair("1% quantiles, volatile", Pinball(0.01), -2.1, (-4, -2.33), size=volatile(0.98, 0.35)),
]


def squared_heavy(state, noise, bias):
    return (heavy(noise) - bias) ** 2


def intermittent(state, noise, stock):
    demand = np.floor(np.exp(0.3 * state + noise - 0.3))  # nothing on six days in ten
    return pc.pinball(demand, stock, 0.75)


def interval(state, noise, half):
    return 2 * half + 10 * np.maximum(abs(noise) - half, 0)  # the score of an 80% interval


def logarithmic(state, noise, sd):
    return 1 + np.log(sd) + (noise / sd) ** 2 / 2


def event(state, noise, probability):
    return ((noise + 0.3 * state > 1) - probability) ** 2


SECOND_PAIRS = [
    Pair("heavy tails, squared error", squared_heavy, 0.4, (-2, 0)),
    Pair("intermittent demand", intermittent, 0.5, (1.1, 6), state=wandering(0.9)),
    Pair("interval score", interval, 0.9, (1.3, 4), missing=0.2),
    Pair("log score", logarithmic, 0.75, (1, 4)),
    Pair("an event, one time in six", event, 0.05, (0.17, 1), state=wandering(0.5)),
    Pair("a lead that jumps", biased, 0.5, (-2, 0), state=regimes),
    Pair("growth and a weekly peak", lognormal, 0.7, (1, 4), size=growth),
    Pair("one outcome for several origins", spread, 0.7, (1, 3), noise=in_blocks),
    Pair(
        "2.5% quantiles, heavy tails",
        Pinball(0.025, heavy),
        -1.6,
        (-5, -1.97),
        size=volatile(0.9, 0.3),
    ),
]


def waiting_time(state, noise, mean):
    waits = -np.exp(0.2 * state) * special.log_ndtr(-noise)  # exponential
    return 2 + np.log(mean) + waits / mean  # the log score, kept above 0


def percentage(state, noise, guess):
    return abs(1 - guess / np.exp(0.5 * noise))


def spread_heavy(state, noise, sd):
    return pc.crps(heavy(noise), pc.Normal(0, sd))


def deviance(state, noise, rate):
    counts = np.searchsorted(stats.poisson.cdf(np.arange(40), 4), special.ndtr(noise))
    return 2 * (special.xlogy(counts, counts / rate) - counts + rate)


THIRD_PAIRS = [
    Pair("waiting times, log score", waiting_time, 0.6, (1.05, 5), state=wandering(0.7)),
    Pair("percentage errors", percentage, 0.55, (0.8, 3)),
    Pair("heavy tails, narrow against wide", spread_heavy, 0.45, (0.9, 3), size=volatile(0.9, 0.3)),
    Pair("counts, Poisson deviance", deviance, 3, (4, 9), missing=0.1),
    Pair("75% quantiles, skewed", Pinball(0.75, np.exp), 1.3, (2, 9), size=volatile(0.8, 0.3)),
]
#: Like the two moving rare quantiles above, these need a test that is told the level.
THIRD_QUANTILES = [
    Pair("98% quantiles, skewed", Pinball(0.98, np.exp), 5.5, (7.8, 40), size=volatile(0.9, 0.3)),
    Pair("95% quantiles, a wave", Pinball(0.95), 1.3, (1.65, 4), size=epidemic),
    Pair("90% quantiles, heavy tails", Pinball(0.9, heavy), 0.7, (1.1, 4), size=volatile(0.7, 0.3)),
]


def field(rng, shape, horizon, families, size):
    """Absolute errors of 40 models, and their expected values. The first ten are equally good.

    Half of an error's variance is common to all models, and most of the rest to a family.
    """
    _, n, series = shape
    kin = summed(rng, (families, n, series), horizon)[np.arange(40) % families]
    own = summed(rng, (40, n, series), horizon)
    errors = np.sqrt(0.5) * summed(rng, shape, horizon) + np.sqrt(0.4) * kin + np.sqrt(0.1) * own
    scale = np.r_[np.ones(10), np.linspace(1.05, 2, 30)][:, None, None] * size(rng, shape)
    return scale * abs(errors), scale * np.sqrt(2 / np.pi)


def with_gaps(losses, expected, gone):
    gone = gone & (np.arange(40) != 20)[:, None, None]  # the baseline forecasts everything
    return np.where(gone, np.nan, losses), np.where(gone, np.nan, expected)


def late_starts(size):
    def draw(rng, n, series, horizon):
        late = np.arange(n)[:, None] < rng.uniform(-0.4, 0.3, (40, 1, 1)) * n
        gone = late | (rng.random((40, n, 1)) < 0.1) | (rng.random((40, 1, series)) < 0.1)
        return with_gaps(*field(rng, (1, n, series), horizon, 40, size), gone)

    return draw


def hard_weeks_skipped(rng, n, series, horizon):
    losses, expected = field(rng, (1, n, series), horizon, 5, volatile(0.8, 0.8))
    hard = expected[0] > np.quantile(expected[0], 0.7)
    return with_gaps(losses, expected, hard & (rng.random((40, n, 1)) < rng.random((40, 1, 1))))


def dropouts(rng, n, series, horizon):
    losses, expected = field(rng, (1, n, series), horizon, 10, growth)
    left = np.arange(n)[:, None] > rng.uniform(0.5, 1.5, (40, 1, 1)) * n
    squared = losses**2, expected**2 * np.pi / 2
    return with_gaps(*squared, left | (rng.random(losses.shape) < 0.2))


FIRST_FIELDS = {"late starts": late_starts(level), "late starts, a wave": late_starts(epidemic)}
SECOND_FIELDS = {"hard weeks skipped": hard_weeks_skipped, "dropouts, squared error": dropouts}


def backtest_windows(rng, spreads, n, series):
    """The CRPS of some models in separate windows of four steps, as (model, window, case).

    Each model errs in each case by its own one of ``spreads``, and by a little in a whole window.
    """
    shocks = shared(rng, (n, 4, series), 0.04)
    outcomes = (shocks.cumsum(axis=1) / np.sqrt(np.arange(1, 5))[:, None]).reshape(n, -1)
    errors = [rng.normal(0, sd, outcomes.shape) + rng.normal(0, 0.08, (n, 1)) for sd in spreads]
    return np.array([pc.crps(outcomes, pc.Normal(error, 1)) for error in errors])


def unlike_sizes(sigma, origins):
    """Series of lognormal size, on each of which either model may have the edge."""

    def draw(rng, count):
        size, edge = np.exp(sigma * rng.normal(size=count)), np.exp(0.2 * rng.normal(size=count))
        common = rng.normal(size=(origins, count))
        errors = abs(common + 0.7 * rng.normal(size=(2, origins, count))).mean(axis=1)
        return size * edge * errors[0], size / edge * errors[1], None

    return draw


def skewed_rows(rng, count):
    noise = rng.normal(size=count)
    return *(spread(0, noise, setting) for setting, _ in FIRST_PAIRS[1].forecasters), None


def pareto_sizes(rng, count):
    size = 1 + rng.pareto(1.5, count)
    return size * rng.gamma(2, 1 / 2, count), size * rng.gamma(8, 1 / 8, count), None


def tasks_in_groups(rng, count):
    groups = np.repeat(np.arange(count), rng.geometric(0.3, count))
    edge = np.exp(0.3 * rng.normal(size=count))[groups]
    a, b = rng.gamma(10, size=(2, len(groups)))
    return a * edge, b / edge, groups


def rare_failures(rng, count):
    size = rng.lognormal(0, 0.5, count)
    a = rng.gamma(5, 1 / 5, count) * np.where(rng.random(count) < 0.1, 4, 1) / 1.3
    return size * a, size * rng.gamma(5, 1 / 5, count), None


# Each gives A's losses, B's and any groups. Over all such series, their sums are equal.
FIRST_SERIES = {
    "like sizes, one origin": unlike_sizes(0.3, 1),
    "unlike sizes, one origin": unlike_sizes(1.5, 1),
    "unlike sizes, six origins": unlike_sizes(1.5, 6),
    "skewed rows": skewed_rows,
}
SECOND_SERIES = {
    "Pareto sizes": pareto_sizes,
    "tasks in groups": tasks_in_groups,
    "one series in ten fails": rare_failures,
}
