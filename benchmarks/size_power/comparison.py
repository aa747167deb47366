"""How often the comparisons are wrong, and how often they find a real difference.

Writes data/size_power_comparison.csv, in about 20 minutes on one core. Name some parts, as in
`python -m benchmarks.size_power.comparison power`, to replace their rows alone. Each cell has a
seed of its own, so any one can be rerun.

A row gives the `rate` of its `measure` among `runs`, counting a run with no answer as no event:

wrong     the 95% interval misses the expected value over the period, or over all series
long run  it misses the long-run value, which it does not claim to hold
dropped   a model that is as good as any is ruled out of the best
power     a mean differential of three true standard errors is found
pass      a one-sided confidence bound shows that the first model is better,
fail      or that it is worse
flipped   five more rows move the p-value across both 0.01 and 0.05
"""

import argparse
import zlib
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import propercast as pc
from benchmarks.size_power import comparison_processes as processes
from propercast import tables
from propercast._core.longrun import PERSISTENCE, hac_error
from propercast.comparison.intervals import intervals_across_time
from propercast.comparison.losses import rounding
from propercast.comparison.pairwise import Pairwise

RESULTS = Path(__file__).parents[2] / "data" / "size_power_comparison.csv"
SETS = ["first", "second", "third"]
KEYS = ["part", "set", "process", "n", "horizon", "series", "method", "measure"]
#: A method, a measure, and whether the event happened, or NaN for no answer.
Events = Iterator[tuple[str, str, float]]


def misses(interval, value):
    low, high = interval
    return np.nan if np.isnan(low) else float(not low <= value <= high)


def t_interval(values):
    margin = stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5
    return values.mean() - margin, values.mean() + margin


def draws(pair, rng, n, horizon, series, runs):
    """The losses and expected losses of each run, made a few at a time to save memory."""
    step = max(1, 200_000 // (n * series))
    for done in range(0, runs, step):
        yield from zip(*pair.draw(rng, (min(step, runs - done), n, series), horizon), strict=True)


def two_models(pair, rng, n, horizon, series, runs) -> Events:
    for (a, b), expected in draws(pair, rng, n, horizon, series, runs):
        if np.isnan(a).all():
            continue
        ours, theirs = np.nanmean(expected, axis=(1, 2))
        for name, method in ("diebold_mariano", "cosine"), ("Harvey-Leybourne-Newbold", "hln"):
            interval = pc.diebold_mariano(a, b, horizon, method).interval
            yield name, "wrong", misses(interval, ours - theirs)
            yield name, "long run", misses(interval, 0)
        yield "skill", "wrong", misses(pc.skill(a, b, horizon).interval, 1 - ours / theirs)


def stated_level(pair, rng, n, horizon, series, runs) -> Events:
    """Two equal forecasts of a quantile, in a table that says which quantile it is."""
    origin, place = np.indices((n, series)).reshape(2, -1)
    cases = {"unique_id": place, "cutoff": origin, "ds": origin + horizon}
    (a, _), (b, _) = pair.forecasters
    for _ in range(runs):
        size = pair.size(rng, (1, n, series)).ravel()
        y = size * pair.loss.outcome(pair.noise(rng, (1, n, series), horizon)).ravel()
        table = pd.DataFrame(cases | {"y": y, "A": size * a, "B": size * b})
        result = tables.compare(table, level=pair.loss.level, baseline="B", quiet=True)
        interval = result.set_index("model").loc["A", ["low", "high"]]
        yield "tables.compare", "wrong", misses(interval, 1)


def sequential(pair, rng, n, horizon, series, runs) -> Events:
    """Wrong at any look: after each block, or for the fixed test after every hundredth."""
    size = max(8, 2 * horizon)
    for (a, b), expected in draws(pair, rng, n, horizon, series, runs):
        present = ~np.isnan(a)
        total = np.nansum(expected[0] - expected[1], axis=1).cumsum()
        truth = total / np.maximum(present.sum(axis=1).cumsum(), 1)
        ends = np.flatnonzero(present.any(axis=1))[size - 1 :: size]
        result = pc.sequential_comparison(a, b, horizon)
        wrong = ((truth < result.low) | (truth > result.high))[ends].any()
        yield "sequential_comparison", "wrong", np.nan if np.isnan(result.p_value) else wrong
        yield "sequential_comparison", "long run", result.first_decision is not None
        looks = range(100, n + 1, 100)
        fixed = (
            misses(pc.diebold_mariano(a[:t], b[:t], horizon).interval, truth[t - 1]) for t in looks
        )
        yield "diebold_mariano, repeated", "wrong", any(x == 1 for x in fixed)


def across_series(draw, rng, n, horizon, series, runs) -> Events:
    for _ in range(runs):
        a, b, groups = draw(rng, series)
        yield "compare_series", "wrong", misses(pc.compare_series(a, b, groups=groups).interval, 1)
        yield "paired t-test", "wrong", misses(t_interval(a - b), 0)


def relative_skill(losses, baseline):
    """The definition, with every model as an opponent."""
    made = ~np.isnan(losses)
    totals = np.einsum("atc,btc->ab", np.nan_to_num(losses), made, optimize=True)
    strength = np.ma.log(np.ma.divide(totals, totals.T)).mean(axis=1).filled(np.nan)
    return np.exp(strength - strength[baseline])


def many_models(draw, rng, n, horizon, series, runs) -> Events:
    """One model of each run is followed, so that the runs are independent."""
    for _ in range(runs):
        losses, expected = draw(rng, n, series, horizon)
        models, model = dict(enumerate(losses)), rng.choice(np.r_[:20, 21:40])
        named = pc.leaderboard(models, horizon, baseline=20, min_share=0)
        truth = relative_skill(expected, 20)
        interval = named.loc[model, ["low", "high"]]
        yield "leaderboard", "wrong", misses(interval, truth[model])
        yield "leaderboard", "dropped", not named.loc[np.nanargmin(truth), "best"]

        led = pc.leaderboard(models, horizon, min_share=0)
        interval, leader = led.loc[model, ["low", "high"]], led.attrs["baseline"]
        yield (
            "leaderboard, against the leader",
            "wrong",
            misses(interval, truth[model] / truth[leader]),
        )


def power(pair, rng, n, horizon, series, runs) -> Events:
    """Normal gaps that overlap as the errors of a random walk do."""
    lags = np.arange(1 - horizon, horizon)
    error = np.sqrt((1 - abs(lags) / horizon) @ (1 - abs(lags) / n) / n)
    for gaps in 3 * error + processes.summed(rng, (runs, n, 1), horizon):
        for name, method in ("diebold_mariano", "cosine"), ("Harvey-Leybourne-Newbold", "hln"):
            yield name, "power", pc.diebold_mariano(gaps, 0 * gaps, horizon, method).interval[0] > 0


def stability(pair, rng, n, horizon, series, runs) -> Events:
    """The rule of diebold_mariano on many runs at once, with no gap or three standard errors."""
    for _ in range(runs // 5000):
        losses, _ = pair.draw(rng, (5000, n + 5, series), horizon)
        gaps, p_values = (losses[:, 0] - losses[:, 1]).mean(axis=-1), []
        shifts = np.array([[0], [3], [-3]]) * gaps[:, :n].mean(axis=1).std()
        for seen in n, n + 5:
            mean = gaps[:, :seen].mean(axis=1)
            parts = (gaps[:, :seen] - mean[:, None]) / seen
            error, df = hac_error(parts, np.full(parts.shape, 1 / seen), horizon, PERSISTENCE)
            p_values.append(2 * stats.t.sf(abs(mean + shifts) / error, df))
        flipped = (np.minimum(*p_values) < 0.01) & (np.maximum(*p_values) > 0.05)
        for shift, run in np.argwhere(flipped):  # the test itself may give no verdict
            a, b = losses[run, 0] + shifts[shift], losses[run, 1]
            found = [pc.diebold_mariano(a[:t], b[:t], horizon).p_value for t in (n, n + 5)]
            flipped[shift, run] = np.min(found) < 0.01 and np.max(found) > 0.05
        for name, events in ("", flipped[0]), (", with a gap", flipped[1:].ravel()):
            yield from ((f"diebold_mariano{name}", "flipped", x) for x in events.tolist())


def one_sided(spreads, rng, n, horizon, series, runs) -> Events:
    """The bounds that a gate uses, on separate backtest windows."""
    for _ in range(runs):
        pairs = Pairwise(processes.backtest_windows(rng, spreads, n, series), baseline=1)
        found = intervals_across_time(pairs, horizon, chosen=True, noise=rounding())
        for confidence in 0.95, 0.8:
            low, high = found.bounds(confidence)[:, 0]
            yield f"bound at {confidence}", "pass", high < 1
            yield f"bound at {confidence}", "fail", low > 1


PAIRS = {
    "first": {pair.name: pair for pair in processes.FIRST_PAIRS},
    "second": {pair.name: pair for pair in processes.SECOND_PAIRS},
}
THIRD = {pair.name: pair for pair in processes.THIRD_PAIRS}
QUANTILES = {
    "first": {"1% quantiles, volatile": PAIRS["first"]["1% quantiles, volatile"]},
    "second": {"2.5% quantiles, heavy tails": PAIRS["second"]["2.5% quantiles, heavy tails"]},
    "third": {pair.name: pair for pair in processes.THIRD_QUANTILES},
}
#: Each part's function, its processes by set, and its shapes: origins, horizon, series, runs.
PARTS = {
    "two models": (
        two_models,
        PAIRS | {"third": THIRD},
        [(n, 1, 1, 1000) for n in (3, 4, 5, 6, 12, 40)]
        + [(n, 4, 1, 1000) for n in (16, 27, 40)]
        + [
            (96, 24, 1, 1000),
            (250, 1, 1, 1000),
            (250, 4, 1, 1000),
            (250, 12, 1, 1000),
            (2000, 1, 1, 500),
        ]
        + [(6, 1, 20, 1000), (27, 4, 20, 1000), (16, 4, 500, 500)],
    ),
    "stated level": (
        stated_level,
        QUANTILES,
        [(n, h, 1, 400) for n, h in [(6, 1), (12, 1), (40, 1), (250, 1), (250, 4), (2000, 1)]]
        + [(6, 1, 20, 400), (27, 4, 20, 400), (120, 1, 20, 400), (16, 4, 500, 400)],
    ),
    "across series": (
        across_series,
        {"first": processes.FIRST_SERIES, "second": processes.SECOND_SERIES},
        [(1, 1, series, 1000) for series in (10, 20, 50, 500)],
    ),
    "many models": (
        many_models,
        {"first": processes.FIRST_FIELDS, "second": processes.SECOND_FIELDS},
        [(8, 1, 10, 400), (27, 4, 1, 400), (27, 4, 20, 400), (40, 1, 5, 400)],
    ),
    "sequential": (sequential, PAIRS, [(1000, 1, 1, 300), (1000, 4, 1, 300)]),
    "power": (
        power,
        {"first": {"normal gaps": None}},
        [(n, h, 1, 4000) for n, h in [(6, 1), (27, 4), (250, 1), (250, 4), (2000, 1), (2000, 4)]],
    ),
    "one-sided": (
        one_sided,
        {"first": {"5% better": (0.2, 0.38), "equal": (0.3, 0.3)}},
        [(5, 1, 1, 2000), (5, 1, 200, 2000)],
    ),
    "stability": (stability, PAIRS, [(250, 1, 1, 20_000), (250, 4, 1, 20_000)]),
}


def cell(part, kind, process, n, horizon, series, runs) -> pd.DataFrame:
    """The rows of one process and shape."""
    function, sets, _ = PARTS[part]
    rng = np.random.default_rng([zlib.crc32(f"{part} {process}".encode()), n, horizon, series])
    events = function(sets[kind][process], rng, n, horizon, series, runs)
    found = pd.DataFrame(events, columns=["method", "measure", "event"]).astype({"event": float})
    found = found.assign(rate=found["event"] == 1, no_answer=found["event"].isna())
    groups = found.groupby(["method", "measure"])[["rate", "no_answer"]]
    table = groups.mean().assign(runs=groups.size()).reset_index()
    table["error"] = np.sqrt(table["rate"] * (1 - table["rate"]) / table["runs"])
    table = table.assign(part=part, set=kind, process=process, n=n, horizon=horizon, series=series)
    return table[[*KEYS, "runs", "rate", "error", "no_answer"]].round(6)


def main() -> None:
    """Rerun the parts and sets named on the command line, or all of them."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--set", choices=SETS, help="run this set of processes alone")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for part, kind in product(arguments.parts or PARTS, [arguments.set] if arguments.set else SETS):
        _, sets, shapes = PARTS[part]
        print(f"{part}, {kind} set", flush=True)
        cells = [cell(part, kind, name, *shape) for name in sets.get(kind, []) for shape in shapes]
        if RESULTS.exists():
            cells.append(pd.read_csv(RESULTS).query("part != @part or set != @kind"))
        pd.concat(cells).sort_values(KEYS).to_csv(RESULTS, index=False)


if __name__ == "__main__":
    main()
