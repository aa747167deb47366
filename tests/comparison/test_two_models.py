import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import linalg, signal, stats

import propercast as pc


def overlapping(rng, repeats, n, horizon):
    shocks = rng.standard_t(5, (repeats, n + horizon))
    return signal.lfilter(np.ones(horizon), 1, shocks)[:, horizon:] / np.sqrt(horizon)


def rejection_rate(gaps, **options):
    return np.mean([pc.diebold_mariano(d, 0 * d, **options).p_value <= 0.05 for d in gaps])


def slow_standard_error(gaps, weights, horizon, count, persistence=2):
    """The rule with explicit matrices: each squared cosine is made unbiased under an AR(1)."""
    n, shares = len(gaps), weights / weights.sum()
    covariance = linalg.toeplitz((1 - 2 / (horizon + persistence + 1)) ** np.arange(n))
    orders = np.arange(1, np.ceil(count) + 1)
    cosines = np.cos(np.pi * np.outer(orders, np.arange(n) + 0.5) / n)
    left_out = [np.average(gaps, weights=weights * (np.arange(n) != t)) for t in range(n)]
    parts = (shares @ gaps - left_out) * (n - 1) / n
    each = (cosines @ parts) ** 2 * covariance.sum() / np.diag(cosines @ covariance @ cosines.T)
    variance = np.average(each, weights=np.clip(count + 1 - orders, 0, 1))
    variance *= max(1, 8 * (horizon - 1) / n)
    df = count * (0.75 if n / (horizon + persistence) < 2 else 1)
    return np.sqrt(variance), min(df, df / min(n, 250) / (shares @ shares))


@pytest.mark.parametrize(
    ("n", "horizon", "count"),
    [(3, 1, 2), (27, 4, 9), (60, 1, 3 * 60 ** (1 / 3)), (100, 20, 7.5), (729, 3, 27)],
)
@pytest.mark.parametrize(("weighted", "persistence"), [(False, 2), (True, 2), (True, 0.5)])
def test_the_hac_standard_error_matches_its_matrix_form(n, horizon, count, weighted, persistence):
    rng = np.random.default_rng(n + horizon)
    a, b = rng.gamma(2, size=(2, n))
    weights = np.linspace(1, 3, n) ** (2 * weighted)
    error, df = slow_standard_error(a - b, weights, horizon, count, persistence)
    gap = np.average(a - b, weights=weights)
    options = {"confidence": 0.9, "weights": weights, "persistence": persistence}
    result = pc.diebold_mariano(a, b, horizon, **options)
    assert (result.standard_error, result.df) == pytest.approx((error, df))
    assert result.p_value == pytest.approx(2 * stats.t.sf(abs(gap) / error, df))
    assert result.interval == pytest.approx(stats.t.interval(0.9, df, gap, error))


@pytest.mark.parametrize("n", [3, 5, 6])
def test_a_few_independent_windows_get_the_paired_t_test(n):
    a, b = np.random.default_rng(n).gamma(2, size=(2, n))
    result = pc.diebold_mariano(a, b, persistence=0)
    assert result.p_value == pytest.approx(stats.ttest_rel(a, b).pvalue)
    assert pc.diebold_mariano(a, b).standard_error > result.standard_error


def test_a_skewed_loss_on_four_origins_seldom_names_a_false_winner():
    """Normal forecasts of these two spreads have the same expected log score."""
    y = np.random.default_rng(0).normal(size=(4000, 4))
    narrow, wide = (pc.log_score(y, pc.Normal(0, sd)) for sd in (0.75, 1.4197))
    assert abs((narrow - wide).mean()) < 0.02 and rejection_rate(narrow - wide) < 0.08


def test_the_chance_comes_true_as_often_as_it_says():
    rng = np.random.default_rng(0)
    now, later = rng.normal(0, 2, (3000, 1)) + rng.normal(size=(2, 3000, 6))
    chance = np.array([pc.diebold_mariano(d, 0 * d, persistence=0).chance for d in now])
    won = later.mean(axis=1) < 0
    for low, high in (0.05, 0.3), (0.3, 0.7), (0.7, 0.95):
        band = (low < chance) & (chance < high)
        assert won[band].mean() == pytest.approx(chance[band].mean(), abs=0.05)
    assert (chance.min(), chance.max()) == (0.05, 0.95)


def test_the_printed_result_uses_the_standard_words():
    a = np.random.default_rng(0).gamma(2, size=30)
    text = repr(pc.diebold_mariano(a, 2 * a))
    for words in "HAC", "loss differential (A minus B)", "95% confidence interval", "about 95%":
        assert words in text
    assert "chance" not in repr(pc.diebold_mariano(a[:2], 2 * a[:2]))


def test_hln_at_horizon_one_is_the_paired_t_test():
    a, b = np.random.default_rng(0).gamma(2, size=(2, 9))
    result, reference = pc.diebold_mariano(a, b, method="hln"), stats.ttest_rel(a, b)
    assert result.p_value == pytest.approx(reference.pvalue)
    assert result.interval == pytest.approx(tuple(reference.confidence_interval()))


@pytest.mark.parametrize(("n", "horizon"), [(4, 1), (16, 4), (27, 4), (96, 24), (500, 6)])
def test_size_holds_under_overlap(n, horizon):
    errors = overlapping(np.random.default_rng(1), 1500, n, horizon)
    gaps = abs(errors - 0.3) - abs(errors + 0.3)
    assert 0.005 < rejection_rate(gaps, horizon=horizon) < 0.07


@pytest.mark.parametrize(("n", "horizon", "least"), [(27, 4, 0.48), (250, 4, 0.7), (2000, 1, 0.75)])
def test_power_at_three_standard_errors(n, horizon, least):
    shocks = np.random.default_rng(2).normal(size=(2000, n + horizon))
    gaps = signal.lfilter(np.ones(horizon), 1, shocks)[:, horizon:]
    error = np.linalg.norm(np.convolve(np.ones(n), np.ones(horizon))) / n
    assert rejection_rate(gaps + 3 * error, horizon=horizon) > least


def test_a_slow_lead_is_judged_over_the_period_and_not_for_ever():
    rng = np.random.default_rng(2)
    slow = signal.lfilter([0.2], [1, -0.99], rng.normal(size=(600, 750)))[:, 500:]
    gaps = slow + rng.normal(size=slow.shape)
    assert rejection_rate(gaps - slow.mean(axis=1, keepdims=True)) < 0.05
    assert rejection_rate(gaps) > 0.2
    assert "over these times" in repr(pc.diebold_mariano(gaps[0], 0 * gaps[0]))


def test_the_rule_does_not_depend_on_the_losses_or_jump_with_their_number():
    rng = np.random.default_rng(3)
    noise, walk = rng.normal(size=600), rng.normal(size=600).cumsum()
    assert pc.diebold_mariano(noise, 0 * noise).df == pc.diebold_mariano(walk + noise, noise / 2).df
    df = [pc.diebold_mariano(noise[:n], np.zeros(n)).df for n in range(250, 600)]
    assert abs(np.diff(df)).max() < 0.1 and df[-1] > df[0] + 3


@pytest.mark.parametrize("wandering", [0, 0.07])
def test_a_year_of_one_percent_quantiles_names_no_winner_between_equals(wandering):
    rng = np.random.default_rng(4)
    sd = np.exp(signal.lfilter([wandering], [1, -0.98], rng.normal(size=(300, 2500))))
    y = sd * rng.normal(size=sd.shape)
    a, b = (pc.pinball(y, q * sd, 0.01) for q in (-2.1, -2.6008))  # equal in expectation
    year = [pc.diebold_mariano(x[:250], z[:250]) for x, z in zip(a, b, strict=True)]
    assert np.mean([result.p_value <= 0.05 for result in year]) < 0.02
    assert np.mean(["too few misses" in result.note for result in year]) > 0.9
    assert np.isnan(pc.skill(a[0, :250], b[0, :250]).interval).all()
    decade = np.array([pc.diebold_mariano(x, z).p_value for x, z in zip(a, b, strict=True)])
    assert not np.isnan(decade).any() and np.mean(decade <= 0.05) < 0.08


def test_a_model_that_wins_every_time_is_not_taken_for_a_rare_level():
    rng = np.random.default_rng(5)
    errors, trend = rng.normal(size=200), np.arange(200.0)
    loss = abs(errors)
    rarely = rng.exponential(size=200) * (rng.random(200) < 0.2)
    for rival in 1.1 * loss, loss + rng.uniform(1, 1.1, 200), abs(errors + trend), loss + rarely:
        assert pc.diebold_mariano(loss, rival).verdict() == "rejected"


@pytest.mark.parametrize("function", [pc.diebold_mariano, pc.skill, pc.sequential_comparison])
def test_masks_and_weights_agree_with_dropping_and_repeating(function):
    a, b = np.random.default_rng(6).gamma(2, size=(2, 80, 3))
    expected = function(a[:, [0, 2, 2]], b[:, [0, 2, 2]]).interval
    land = np.broadcast_to([False, True, False], a.shape)
    named = [xr.DataArray(x, dims=["time", "site"]) for x in (a, b)]
    for result in [
        function(a, b, weights=[1, 0, 2]),
        function(np.ma.array(a, mask=land), np.where(land, np.inf, b), weights=[1, 5, 2]),
        function(pd.DataFrame(a), pd.DataFrame(b), weights=pd.Series([3, np.nan, 6])),
        function(*named, weights=xr.DataArray([1, 0, 2], dims="site")),
    ]:
        assert result.interval == pytest.approx(expected)


def test_a_missing_time_keeps_its_place():
    a, b = np.random.default_rng(7).gamma(2, size=(2, 60))
    inside = np.where((np.arange(60) // 10) == 2, np.nan, a)
    result = pc.diebold_mariano(inside, b)
    error, _ = slow_standard_error(a - b, 1.0 * ~np.isnan(inside), 1, 3 * 60 ** (1 / 3))
    assert (result.n, result.standard_error) == (50, pytest.approx(error))
    assert "only one model has them: 10" in repr(result)
    late = pc.diebold_mariano(np.r_[[np.nan] * 20, a[20:]], b)
    assert late.p_value == pytest.approx(pc.diebold_mariano(a[20:], b[20:]).p_value)


def test_copies_of_a_series_add_no_evidence():
    a, b = np.random.default_rng(3).gamma(2, size=(2, 200))
    many = pc.diebold_mariano(*(pd.DataFrame(np.tile(x[:, None], 20)) for x in (a, b)))
    assert (many.n, many.p_value) == (200, pytest.approx(pc.diebold_mariano(a, b).p_value))


@pytest.mark.parametrize(("n", "horizon"), [(1, 1), (2, 1), (7, 2), (15, 4), (47, 12)])
def test_too_little_data_is_no_pass(n, horizon):
    a, b = np.random.default_rng(4).gamma(2, size=(2, n))
    for result in pc.diebold_mariano(a, b, horizon), pc.skill(a, b, horizon):
        assert np.isnan(result.interval).all()
        assert "too little data" in repr(result) and "needs at least" in result.note
        assert np.isnan(result.chance)
    assert np.isnan(pc.diebold_mariano(a, b, horizon).p_value)
    assert pc.diebold_mariano(a, b, horizon).gap == pytest.approx(np.mean(a - b))


def test_hln_gives_no_p_value_from_a_negative_variance():
    result = pc.diebold_mariano([1, 0] * 10, [0] * 20, horizon=2, method="hln")
    assert result.verdict() == "too little data"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shift", [0, 0.1])
def test_constant_gap_has_no_verdict_despite_rounding(dtype, shift):
    a = np.random.default_rng(5).gamma(2, size=(100, 3)).astype(dtype)
    assert pc.diebold_mariano(a + shift, a).verdict() == "too little data"
    assert "constant" in pc.diebold_mariano(a + shift, a, method="hln").note
    assert np.isnan(pc.skill(a[:6] + shift, a[:6]).interval).all() == (shift > 0)


@pytest.mark.parametrize("function", [pc.diebold_mariano, pc.skill, pc.sequential_comparison])
def test_bad_input(function):
    a = pd.Series(np.arange(30.0))
    for other in (
        a[::-1],
        a.to_numpy()[:, None],
        a.where(a > 0, np.inf),
        a * np.nan,
        a.to_numpy()[1:],
    ):
        with pytest.raises(ValueError, match="loss"):
            function(a, other)
    for weights in -a, 0 * a, a[::-1], a + np.inf, np.ones(29), np.ones((30, 1)):
        with pytest.raises(ValueError, match="weights"):
            function(a, 2 * a, weights=weights)
    with pytest.raises(ValueError, match="horizon"):
        function(a, 2 * a, horizon=0)
    with pytest.raises(ValueError, match="confidence"):
        function(a, 2 * a, confidence=95)


def test_skill_is_the_same_rule_on_the_log_ratio():
    rng = np.random.default_rng(6)
    baseline = rng.gamma(2, size=27)
    loss = baseline * rng.uniform(0.3, 1.3, 27)
    ours, theirs = loss / loss.sum(), baseline / baseline.sum()
    shares = (ours + theirs) / 2
    error, df = slow_standard_error((ours - theirs) / shares, shares, 3, 9)
    ratio = loss.sum() / baseline.sum()
    ends = 1 - np.exp(stats.t.interval(0.95, df, np.log(ratio), error))
    result = pc.skill(loss, baseline, horizon=3)
    assert (result.skill, *result.interval) == pytest.approx((1 - ratio, *ends[::-1]))
    assert result.chance == pytest.approx(stats.t.cdf(0, df, np.log(ratio), error * np.sqrt(2)))


def test_skill_on_independent_rows_ignores_their_order():
    rng = np.random.default_rng(6)
    (a, b), groups = np.sort(rng.gamma(2, size=(2, 60))), rng.integers(15, size=60)
    order = rng.permutation(60)
    result = pc.skill(a[order], b[order], across="series", groups=groups[order])
    low, high = pc.compare_series(a, b, groups=groups).interval
    assert result.interval == pytest.approx((1 - high, 1 - low))
    assert "10 series" in pc.skill(a[:9], b[:9], across="series").note
    with pytest.raises(ValueError, match="across='series'"):
        pc.skill(a, b, groups=groups)


@pytest.mark.parametrize("function", [pc.diebold_mariano, pc.skill, pc.sequential_comparison])
def test_the_horizon_comes_from_a_lead_time_coordinate(function):
    values = np.random.default_rng(7).gamma(2, size=(2, 120, 3))
    days = pd.date_range("2024-01-01", periods=120)
    coords = {"time": days, "lead_time": pd.to_timedelta([1, 5, 10], "D")}
    a, b = (xr.DataArray(x, coords) for x in values)
    assert function(a, b).interval == function(*values, horizon=10).interval
    assert function(a[:, 1], b[:, 1]).interval == function(*values[..., 1], horizon=5).interval
    assert function(a, b, horizon=2).interval == function(*values, horizon=2).interval
    every_other = function(a[::2, 1], b[::2, 1]).interval
    assert every_other == function(*values[:, ::2, 1], horizon=3).interval
    with pytest.raises(ValueError, match="pass the horizon"):
        function(a.assign_coords(time=range(120)), b.assign_coords(time=range(120)))


@pytest.mark.parametrize("persistence", [-1, np.inf, np.nan, "long", [1, 2]])
def test_bad_persistence(persistence):
    with pytest.raises(ValueError, match="persistence"):
        pc.diebold_mariano([1, 2, 4], [2, 2, 2], persistence=persistence)


def test_skill_interval_covers_under_overlap():
    rng = np.random.default_rng(7)
    losses = zip(*(abs(overlapping(rng, 1000, 300, 6)) for _ in range(2)), strict=True)
    low, high = np.transpose([pc.skill(0.8 * a, b, horizon=6).interval for a, b in losses])
    assert np.mean((low <= 0.2) & (high >= 0.2)) == pytest.approx(0.96, abs=0.02)


@pytest.mark.parametrize(("n", "horizon"), [(16, 4), (96, 24)])
def test_skill_names_few_false_winners_at_the_least_data(n, horizon):
    shocks = np.random.default_rng(9).normal(size=(1000, n + horizon))
    errors = signal.lfilter(np.ones(horizon), 1, shocks)[:, horizon:] / np.sqrt(horizon)
    losses = zip(*(pc.crps(errors, pc.Normal(bias, 1)) for bias in (-0.5, 0.5)), strict=True)
    low, high = np.transpose([pc.skill(a, b, horizon).interval for a, b in losses])
    assert np.mean((low > 0) | (high < 0)) < 0.07 + 2 * np.sqrt(0.07 * 0.93 / 1000)


def test_skill_at_the_edges():
    baseline = np.random.default_rng(8).gamma(2, size=50)
    assert pc.skill(baseline, baseline).interval == (0, 0)
    assert pc.skill(0 * baseline, baseline).interval == pytest.approx((1, 1))
    result = pc.skill(baseline, np.r_[500, np.zeros(49)])  # one outcome makes the whole baseline
    assert result.interval[0] < -100 and result.skill < result.interval[1] <= 1
    assert pc.skill([0, 1, 0], [0, 2, 0]).interval == (-np.inf, 1)
    with pytest.raises(ValueError, match="log scores"):
        pc.skill(-baseline, baseline)


def test_a_long_record_of_a_rare_event_gives_an_interval_near_the_bootstraps():
    rng = np.random.default_rng(0)
    probability = rng.beta(1, 49, 3000)
    happened = rng.random(3000) < probability
    model, base_rate = (probability - happened) ** 2, (0.02 - happened) ** 2
    days = rng.integers(3000, size=(500, 3000))
    resampled = 1 - model[days].sum(axis=1) / base_rate[days].sum(axis=1)
    width = np.ptp(pc.skill(model, base_rate).interval)
    assert 0.7 < width / np.ptp(np.quantile(resampled, [0.025, 0.975])) < 1.5
