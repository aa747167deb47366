"""A bold forecast is not named the winner merely because its misses have not come yet."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from propercast import tables


def expected_pinball(quantile, level):
    return stats.norm.pdf(quantile) + quantile * (stats.norm.cdf(quantile) - level)


def equal_quantiles(rng, level, origins, series=1, shared=0.0, horizon=1):
    """A bold and a cautious quantile with the same expected loss, for outcomes of varying size."""
    true = stats.norm.ppf(level)
    bold = true - 0.25
    loss = expected_pinball(bold, level)
    cautious = optimize.brentq(lambda q: expected_pinball(q, level) - loss, true, 9)
    shocks = np.sqrt(1 - shared) * rng.normal(size=(origins, series))
    shocks += np.sqrt(shared) * rng.normal(size=(origins, 1))
    origin, place = np.indices(shocks.shape).reshape(2, -1)
    size = rng.lognormal(0, 0.3, shocks.size)
    keys = {"unique_id": place, "cutoff": origin, "ds": origin + horizon}
    return pd.DataFrame(
        keys | {"y": size * shocks.ravel(), "bold": size * bold, "cautious": size * cautious}
    )


def compare(frame, **options):
    result = tables.compare(frame, baseline="cautious", quiet=True, **options)
    return result.set_index("model").loc["bold"], " ".join(result.attrs["notes"])


@pytest.mark.parametrize(
    ("level", "origins", "series", "shared"), [(0.99, 6, 200, 0.9), (0.9, 10, 1, 0)]
)
def test_an_equal_but_bolder_quantile_seldom_passes_the_gate(level, origins, series, shared):
    rng = np.random.default_rng(0)
    frames = [equal_quantiles(rng, level, origins, series, shared) for _ in range(40)]
    passed = ["Gate: pass" in compare(f, level=level, require="bold")[1] for f in frames]
    assert sum(passed) <= 2


@pytest.mark.parametrize(("level", "needed"), [(0.95, 200), (0.9, 40), (0.85, 27), (0.8, 3)])
def test_the_rarer_the_misses_the_more_forecasts_a_test_needs(level, needed):
    frame = equal_quantiles(np.random.default_rng(0), level, needed)
    frame["bold"] += np.random.default_rng(1).normal(size=needed)
    assert not np.isnan(compare(frame, level=level)[0]["p_value"])
    row, notes = compare(frame[1:], level=level)
    assert np.isnan(row["p_value"]) and ("expected misses" in notes) == (level > 0.8)


def test_forecasts_that_overlap_count_once():
    frame = equal_quantiles(np.random.default_rng(0), 0.95, 400, horizon=4)
    row, notes = compare(frame, level=0.95)
    assert np.isnan(row["p_value"]) and "do not overlap, got 5" in notes


def test_many_series_make_up_for_few_origins_only_if_their_errors_are_independent():
    rng = np.random.default_rng(0)
    apart, together = (equal_quantiles(rng, 0.95, 6, 200, shared) for shared in (0, 0.9))
    assert not np.isnan(compare(apart, level=0.95)[0]["p_value"])
    row, notes = compare(together, costs=(19, 1))
    assert np.isnan(row["p_value"]) and "independent misses" in notes
    assert not np.isnan(row["series_p_value"])


@pytest.mark.parametrize("outcome", [0, 1])
def test_a_rare_event_that_never_came_names_no_winner(outcome):
    rare = np.random.default_rng(0).uniform(0.015, 0.025, 30)

    def p_value(bold, cautious):
        chances = {"bold": abs(outcome - bold), "cautious": abs(outcome - cautious)}
        return compare(pd.DataFrame({"y": outcome, **chances}))[0]["series_p_value"]

    assert np.isnan(p_value(0.4 * rare, 1.6 * rare[::-1]))
    assert p_value(rare, 20 * rare[::-1]) < 0.01  # twelve were expected
