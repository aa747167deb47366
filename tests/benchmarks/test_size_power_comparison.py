"""The benchmark of the comparisons knows its truths, and its file is what the code gives."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.size_power import comparison as benchmark
from benchmarks.size_power import comparison_processes as processes
from benchmarks.size_power import comparison_real as real

PAIRS = processes.FIRST_PAIRS + processes.SECOND_PAIRS + processes.THIRD_PAIRS


@pytest.mark.parametrize("pair", PAIRS + processes.THIRD_QUANTILES, ids=lambda pair: pair.name)
def test_the_expected_losses_are_the_means_of_the_losses_and_are_equal(pair):
    losses, expected = pair.draw(np.random.default_rng(0), (40_000, 2, 1), horizon=3)
    losses, expected = losses[:, :, 0, 0], expected[:, :, 0, 0]
    for x in *(losses - expected).T, losses[:, 0] - losses[:, 1]:
        assert abs(np.nanmean(x)) < 4 * np.nanstd(x) / np.sqrt(len(x))


@pytest.mark.parametrize(
    "cell",
    [
        ("two models", "second", "log score", 16, 4, 1, 1000),
        ("across series", "second", "tasks in groups", 1, 1, 10, 1000),
    ],
    ids=lambda cell: cell[0],
)
def test_a_published_cell_comes_out_again(cell):
    both = benchmark.cell(*cell).merge(pd.read_csv(benchmark.RESULTS), on=benchmark.KEYS)
    assert len(both) >= 2 and both["rate_x"].tolist() == both["rate_y"].tolist()


def test_the_published_chances_for_a_next_season_come_out_again():
    stored = pd.read_csv(benchmark.RESULTS.with_name("size_power_chance.csv")).query("n == 0")
    columns = ["stated", "won", "runs"]
    np.testing.assert_allclose(real.next_season()[columns], stored[columns], atol=1e-6)


def test_the_readme_quotes_the_stored_rates():
    readme = " ".join((benchmark.RESULTS.parents[1] / "README.md").read_text("utf-8").split())
    stored = pd.read_csv(benchmark.RESULTS.with_name("size_power_real.csv"))
    calm = stored.query("source not in ['stocks', 'bitcoin']")
    false, right = (
        calm.groupby("method")[name].mean() for name in ["false_winner", "right_winner"]
    )
    ours, t = "diebold_mariano", "paired t-test"
    assert f"winner {false[t]:.0%} of the time, and ours {false[ours]:.0%}." in readme
    assert f"true winners: {right[ours]:.0%} against {right[t]:.0%}." in readme


def test_a_favourite_is_judged_on_the_later_period():
    now = np.array([[1, 2, 1.5, 1], [3, 3.5, 4, 3]])
    for pair in now, now[::-1]:
        assert [won for *_, won in real.chances(pair, pair)] == [True, True]
        assert [won for *_, won in real.chances(pair, pair[::-1])] == [False, False]
    assert real.winners(*now) == {"diebold_mariano": -1, "paired t-test": -1}
