"""The gate of `tables.compare`: pass, fail or undecided."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import propercast as pc
from benchmarks.size_power.gate import SCENARIOS, Scenario, decisions
from propercast import tables
from tests.tables.forecast_tables import NAMES, panel

MODELS = {"ideal": (0, 1), "narrow": (0, 0.4), "high": (1.5, 1)}
INTERVAL = ["low", "high"]


def compare(*arguments, **options):
    return tables.compare(*arguments, **options, quiet=True)


@pytest.fixture(scope="module")
def field():
    return panel(MODELS | {"twin": (0, 1), "near": (0.02, 1)}, origins=30)[0]


@pytest.mark.parametrize(
    ("model", "baseline", "options", "decision"),
    [
        ("ideal", "high", {}, "pass"),
        ("high", "ideal", {}, "fail"),
        ("near", "ideal", {}, "undecided"),
        ("near", "ideal", {"margin": 0.05}, "pass"),
        ("twin", "ideal", {}, "pass"),
        ("ideal", "high", {"margin": -0.9}, "fail"),
        ("ideal", "high", {"where": "origin=2024-01-06"}, "undecided"),
        ("ideal", "high", {"where": "origin=2024-01-06", "across": "series"}, "pass"),
    ],
)
def test_the_gate(field, model, baseline, options, decision):
    result = compare(field, require=model, baseline=baseline, **options)
    assert result.attrs["gate"] == decision and f"Gate: {decision}" in result.attrs["notes"][-1]


def test_no_third_model_has_a_say_in_the_gate(field):
    gaps = field.sample(frac=0.7, random_state=0)
    pair = gaps[gaps["model"].isin(["near", "ideal"])]
    said = [compare(f, require="near", baseline="ideal").attrs["notes"][-1] for f in (gaps, pair)]
    assert said[0] == said[1]


def test_the_worst_target_or_group_decides(field):
    def gate(frame, **options):
        return compare(frame, require="ideal", baseline="high", **options).attrs["gate"]

    broken = field.copy()
    broken.loc[(field["model"] == "ideal") & (field["location"] == "s03"), NAMES] += 3
    assert (gate(broken), gate(broken, by="location")) == ("pass", "fail")
    cases = field.assign(target="cases")
    skipped = field[field["model"] != "ideal"].assign(target="deaths")
    assert gate(pd.concat([cases, skipped])) == "undecided"
    assert gate(field[(field["model"] != "ideal") | (field["location"] < "s03")]) == "undecided"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"require": "ideal"}, "baseline="),
        ({"require": "ideal", "baseline": "ideal"}, "another model"),
        ({"require": "absent", "baseline": "ideal"}, "'absent' is not among the models"),
        ({"margin": 0.1}, "needs require="),
        ({"confidence": 0.8}, "needs require="),
        ({"ceiling": 2}, "needs require="),
        ({"require": "ideal", "baseline": "high", "confidence": 95}, "between 0.5 and 1"),
        ({"require": "ideal", "baseline": "high", "margin": 4}, "at least ceiling=5"),
        ({"require": "ideal", "baseline": "high", "margin": np.nan}, "margin"),
    ],
)
def test_a_gate_that_cannot_be_judged_is_refused(field, options, cause):
    with pytest.raises(ValueError, match=cause):
        compare(field, **options)


def errors(new, old):
    """One series of points, whose errors have these sizes and alternate in sign."""
    time, sign = np.arange(len(old)), (-1) ** np.arange(len(old))
    keys = {"unique_id": "a", "cutoff": time, "ds": time + 1, "y": 0.0}
    return pd.DataFrame(keys | {"new": sign * new, "old": sign * old})


def judged(frame, **options):
    result = compare(frame, require="new", baseline="old", **options)
    return result.attrs["gate"], result.attrs["notes"][-1]


@pytest.mark.parametrize("kind", ["median", "mean"])
def test_each_bound_is_one_end_of_a_two_sided_interval(kind):
    frame = errors(*np.random.default_rng(0).uniform(1, 2, (2, 30)))
    low, high = compare(frame, baseline="old", kind=kind).set_index("model").loc["new", INTERVAL]
    limits = [(high + 1e-6, "pass"), (high - 1e-6, "undecided")]
    limits += [(low + 1e-6, "undecided"), (low - 1e-6, "fail")]
    for limit, decision in limits:
        assert judged(frame, kind=kind, margin=limit - 1, confidence=0.975)[0] == decision
    assert judged(frame, kind=kind, margin=high - 1 - 1e-6)[0] == "pass"


def test_a_model_that_breaks_in_the_last_window_fails_by_the_ceiling():
    old = np.ones(5)
    frame = errors(np.r_[old[:4], 131], old)
    decision, why = judged(frame, kind="median")
    assert decision == "fail" and "27.000 times" in why and "ceiling of 3" in why
    assert judged(frame, kind="median", ceiling=30)[0] == "undecided"
    assert judged(frame.tail(1), kind="median")[0] == "fail"


def test_a_model_that_is_41_percent_worse_in_five_windows_fails():
    old = np.array([10, 14, 9, 12, 11])
    decision, why = judged(errors(old * [1.2, 1.3, 1.4, 1.5, 1.65], old), kind="median")
    assert decision == "fail" and "1.410 times" in why
    assert set(decisions(Scenario(candidate=1.03), runs=10)) == {"fail"}


def test_five_losses_do_not_fail_a_model_whose_deficit_is_mostly_in_one():
    """With a skewed loss, an equal model can lose every window."""
    new, old = np.array([1.05, 1.1, 1.2, 1.3, 2.4]), np.ones(5)
    assert stats.ttest_rel(new, old, alternative="greater").pvalue > 0.05
    assert judged(errors(new, old), kind="median")[0] == "undecided"


def test_the_ceiling_is_for_a_whole_target_and_not_for_a_small_group():
    frame = pd.concat([errors(np.ones(50), np.ones(50)), errors(np.r_[4], np.r_[1])])
    assert judged(frame.assign(unique_id=["a"] * 50 + ["b"]), by="unique_id")[0] == "undecided"


def test_groups_share_the_chance_of_a_false_fail():
    rng = np.random.default_rng(1)
    worse = errors(rng.uniform(1, 2, 60) + 0.2, rng.uniform(1, 2, 60))
    low = compare(worse, baseline="old").set_index("model")["low"]["new"]
    equal = [worse.assign(unique_id=name, new=worse["old"]) for name in "bcd"]
    assert low > 1 and judged(worse, margin=low - 1)[0] == "fail"
    assert judged(pd.concat([worse, *equal]), margin=low - 1, by="unique_id")[0] == "undecided"


def test_the_origins_that_it_asks_for_decide_about_half_of_the_time():
    rng = np.random.default_rng(0)
    asked = []
    for old, noise in zip(
        rng.uniform(1.2, 1.8, (15, 100)), rng.normal(0, 0.3, (15, 100)), strict=True
    ):
        decision, why = judged(errors(old + noise - noise.mean() - 0.02, old), kind="median")
        assert decision == "undecided"
        asked.append(
            int(re.search(r"about (\d+) more origins would make it pass", why.replace(",", ""))[1])
        )
    more = int(np.median(asked))
    passed = [
        pc.skill(base + rng.normal(-0.02, 0.3, len(base)), base, confidence=0.9).interval[0] > 0
        for base in rng.uniform(1.2, 1.8, (200, 100 + more))
    ]
    assert 0.3 < np.mean(passed) < 0.7


def test_with_too_few_origins_it_says_how_many_and_what_the_series_show(field):
    options = {"require": "ideal", "baseline": "high", "where": "origin=2024-01-06"}
    why = compare(field, **options).attrs["notes"][-1]
    assert "A test needs 2 more origins" in why and "across='series' it would pass" in why
    assert compare(field, **options, across="series").attrs["gate"] == "pass"


def test_five_windows_pass_a_better_model_and_seldom_decide_on_an_equal_one():
    better = decisions(SCENARIOS["5% better"], runs=30, seed=1)
    equal = decisions(SCENARIOS["equal"], runs=30, seed=1)
    assert better.count("pass") >= 15 and equal.count("undecided") >= 27
