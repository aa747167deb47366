"""Prophet's, skforecast's, Darts' and sktime's frames, as they come and as pandas saves them."""

import numpy as np
import pandas as pd
import pytest

from propercast import tables
from propercast.tables.reading import read

RNG = np.random.default_rng(0)
WEEKS = pd.date_range("2024-01-07", periods=8, freq="7D")
SALES = pd.DataFrame(RNG.normal([50, 5], [5, 1], (8, 2)), WEEKS, ["sales", "price"])
Y = SALES["sales"].to_numpy()
LOW, MID, HIGH = np.sort(RNG.normal(50, 6, (3, 8)), axis=0)
DRAWS = RNG.normal(50, 5, (8, 12))
FOLDS = pd.DataFrame({"fold": [0] * 4 + [1] * 4, "pred": MID}, WEEKS)


def wis(y, quantiles):
    gaps = {level: y - q for level, q in quantiles.items()}
    return 2 * np.mean([np.maximum(a * gap, (a - 1) * gap) for a, gap in gaps.items()])


def fair_crps(y, draws):
    size = draws.shape[1]
    spread = abs(draws[:, :, None] - draws[:, None]).sum(axis=(1, 2)) / (size * (size - 1))
    return np.mean(abs(draws - y[:, None]).mean(axis=1) - spread / 2)


DECILES, BOUNDS = wis(Y, {0.1: LOW, 0.5: MID, 0.9: HIGH}), wis(Y, {0.1: LOW, 0.9: HIGH})
MAE = abs(Y - MID).mean()


@pytest.fixture(params=["frame", "csv", "parquet"])
def given(request, tmp_path):
    def save(frame, name="forecasts"):
        if request.param == "frame":
            return frame
        getattr(frame, f"to_{request.param}")(path := tmp_path / f"{name}.{request.param}")
        return path

    return save


def scores(forecasts, truth=None, *, layout, **options):
    """The score of each kind, or of each target, which must be the same after `tables.read`."""
    result = tables.score(forecasts, truth, quiet=True, **options)
    assert result.attrs["notes"][0].startswith(f"Read as {layout}:")
    assert result["model"].nunique() == 1
    again = tables.score(tables.read(forecasts, truth, quiet=True, **options), quiet=True)
    pd.testing.assert_frame_equal(again, result)
    value = result.reindex(columns=["wis", "crps"]).bfill(axis=1)["wis"]
    return dict(zip(result["kind" if result["kind"].is_unique else "target"], value, strict=True))


@pytest.mark.parametrize(
    "more",
    [
        {"cutoff": WEEKS[[0, 4]].repeat(4) - pd.Timedelta(days=7), "unique_id": "tea"},
        {"trend": 1.5, "trend_lower": 1.0, "trend_upper": 2.0, "weekly": 0.5, "weekly_lower": 0.0},
    ],
)
def test_prophet(given, more):
    frame = pd.DataFrame({"ds": WEEKS, "yhat": MID, "yhat_lower": LOW, "yhat_upper": HIGH, "y": Y})
    frame, expected = given(frame.assign(**more)), {"quantile": BOUNDS, "point": MAE}
    assert scores(frame, layout="prophet", interval=0.8) == pytest.approx(expected)
    for options in ({}, {"level": 0.9}):
        with pytest.raises(ValueError, match="interval=0.8"):
            read(frame, **options)
    renamed = tables.score(frame, rename={"yhat_lower": "q0.1", "yhat_upper": "q0.9"}, quiet=True)
    assert renamed.set_index("kind")["crps"]["point"] == pytest.approx(MAE)


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        ({"lower_bound": LOW, "upper_bound": HIGH}, {"interval": 0.8}, {"quantile": BOUNDS}),
        ({"q_0.1": LOW, "q_0.5": MID, "q_0.9": HIGH}, {}, {"quantile": DECILES}),
        ({f"pred_boot_{i}": DRAWS[:, i] for i in range(12)}, {}, {"sample": fair_crps(Y, DRAWS)}),
        ({"unique_id": "tea"}, {}, {}),
    ],
)
def test_skforecast(given, columns, options, expected):
    frame = given(FOLDS.assign(**columns))
    found = scores(frame, SALES["sales"], layout="skforecast", **options)
    assert found == pytest.approx(expected | {"point": MAE})
    table = read(frame, SALES["sales"], **options)
    assert table.cases["horizon"].tolist() == [1, 2, 3, 4] * 2
    assert table.schedule().origin.tolist() == FOLDS["fold"].tolist()


@pytest.mark.parametrize("names", [["sales", "price"], ["15036", "20675"]])
def test_skforecast_with_several_series_and_a_column_of_truth_for_each(given, names):
    truth = SALES.set_axis(names, axis=1).assign(other=0.5)
    frame = pd.concat([FOLDS.assign(level=name, **{"q_0.1": LOW}) for name in names]).sort_index()
    result = tables.score(given(frame), given(truth, "truth"), by="level", where="kind=point")
    expected = {name: abs(truth[name] - MID).mean() for name in names}
    assert dict(zip(result["level"], result["crps"], strict=True)) == pytest.approx(expected)


def test_overlapping_folds_overlap():
    frame = pd.concat([FOLDS[at : at + 4].assign(fold=at) for at in range(5)])
    schedule = read(frame, SALES["sales"]).schedule()
    assert schedule.origin.tolist() == frame["fold"].tolist() and schedule.overlap == 4


def test_shuffled_folds_are_no_origins():
    assert read(FOLDS.assign(fold=[0, 1] * 4), SALES["sales"]).schema.horizon is None


@pytest.mark.parametrize("outcome", ["sales", "y"])
def test_darts(given, outcome):
    truth = SALES.rename(columns={"sales": outcome}).assign(value=0.0)
    quantiles = pd.DataFrame({"0.100": LOW, "0.500": MID, "0.900": HIGH}, WEEKS.rename("time"))
    for frame, expected in [
        (quantiles.add_prefix(f"{outcome}_q"), {"quantile": DECILES}),
        (pd.DataFrame(DRAWS, WEEKS).add_prefix(f"{outcome}_s"), {"sample": fair_crps(Y, DRAWS)}),
        (pd.DataFrame({outcome: MID}, WEEKS), {"point": MAE}),
    ]:
        assert scores(given(frame), truth, layout="darts") == pytest.approx(expected)
        windows = read([frame[:4], frame[4:]], truth)
        assert windows.models == ("model",) and [*windows.cases["horizon"]] == [1, 2, 3, 4] * 2


def test_windows_of_hundreds_of_draws_raise_no_warning():
    draws = np.random.default_rng(1).normal(50, 5, (8, 500))
    frame = pd.DataFrame(draws, WEEKS).add_prefix("sales_s")
    result = tables.score([frame[:4], frame[4:]], SALES, by="horizon", quiet=True)
    assert result["crps"].mean() == pytest.approx(fair_crps(Y, draws))


def test_names_are_targets_if_the_truth_has_them_and_otherwise_models(given):
    columns = {"sales_q0.1": LOW, "sales_q0.9": HIGH, "price_q0.1": 4.0, "price_q0.9": 6.0}
    frame = given(pd.DataFrame(columns, WEEKS))
    price = wis(SALES["price"].to_numpy(), {0.1: 4, 0.9: 6})
    assert scores(frame, SALES, layout="darts") == pytest.approx({"sales": BOUNDS, "price": price})
    assert read(frame, SALES["sales"].rename("actual")).models == ("sales", "price")


@pytest.mark.parametrize("index", [WEEKS, WEEKS.rename("date"), WEEKS.to_period("D")])
@pytest.mark.parametrize("variable", ["sales", "0"])
def test_sktime(given, index, variable):
    truth = SALES if variable == "sales" else SALES["sales"].rename(None)
    columns = {(variable, 0.1): LOW, (variable, 0.5): MID, (variable, 0.9): HIGH}
    found = scores(given(pd.DataFrame(columns, index)), truth, layout="sktime")
    assert found == pytest.approx({"quantile": DECILES})
    ends = {(0.2, "lower"): MID, (0.2, "upper"): HIGH, (0.9, "lower"): LOW, (0.9, "upper"): HIGH}
    frame = pd.DataFrame({(variable, *end): values for end, values in ends.items()}, index)
    expected = wis(Y, {0.05: LOW, 0.4: MID, 0.6: HIGH, 0.95: HIGH})
    assert scores(given(frame), truth, layout="sktime") == pytest.approx({"quantile": expected})


def test_sktime_panel(given):
    one = pd.DataFrame({("sales", 0.1): LOW, ("sales", 0.9): HIGH}, WEEKS)
    frame = pd.concat({"north": one, "south": 2 * one}, names=["region", "date"])
    truth = pd.concat({"south": 2 * SALES, "north": SALES}, names=["region", "date"])
    found = scores(given(frame), truth, layout="sktime")
    assert found == pytest.approx({"quantile": 1.5 * BOUNDS})


def test_a_changed_header_is_read_or_refused():
    shouted = pd.DataFrame({"SALES Q0.1": LOW, "SALES Q0.9": HIGH}, WEEKS)
    assert scores(shouted, SALES, layout="darts") == pytest.approx({"quantile": BOUNDS})
    ends = pd.DataFrame({("sales", 0.8, "lower"): LOW, ("sales", 0.8, "oben"): HIGH}, WEEKS)
    with pytest.raises(ValueError, match="'sales / 0.8 / oben' looks like a level, a bound"):
        read(ends, SALES)


@pytest.mark.parametrize(("steps", "horizons"), [([1, 3, 7], [1, 3, 7]), ([7, 14, 21], [1, 2, 3])])
def test_windows_that_skip_steps_unevenly_keep_their_horizons(steps, horizons):
    truth = pd.Series(50.0, pd.date_range("2024-01-01", periods=40), name="sales")
    dates = (truth.index[np.add(steps, origin)] for origin in range(0, 10, 2))
    windows = [pd.DataFrame({("sales", 0.1): 45.0, ("sales", 0.9): 55.0}, each) for each in dates]
    assert read(windows, truth).cases["horizon"].tolist() == horizons * 5


def test_sktime_hierarchy(given):
    one = pd.DataFrame({("sales", 0.1): LOW, ("sales", 0.9): HIGH}, WEEKS)
    names = ["country", "region", "date"]
    frame, truth = (pd.concat({("uk", "north"): each}, names=names) for each in (one, SALES))
    assert scores(given(frame), truth, layout="sktime") == pytest.approx({"quantile": BOUNDS})


def test_neuralprophets_columns_are_horizons(given):
    steps = {"yhat1": MID, "yhat1 10.0%": LOW, "yhat1 90.0%": HIGH}
    steps |= {name.replace("yhat1", "yhat2"): values + 3 for name, values in steps.items()}
    terms = {"ar1": MID / 2, "ar2": MID / 3, "trend": 1.5}
    frame = pd.DataFrame({"ds": WEEKS, "y": Y} | steps | terms)
    first = scores(given(frame), layout="neuralprophet", where="horizon=1")
    assert first == pytest.approx({"quantile": DECILES, "point": MAE})
    second = scores(given(frame), layout="neuralprophet", where="horizon=2")
    assert second["point"] == pytest.approx(abs(Y - MID - 3).mean())


def test_neuralprophets_only_column_is_one_step_ahead_only_if_the_model_has_lags():
    frame = pd.DataFrame({"ds": WEEKS, "y": Y, "yhat1": MID, "trend": 1.5})
    assert read(frame).schema.horizon is None
    assert (read(frame.assign(ar1=MID / 2)).cases["horizon"] == 1).all()


def test_fables_bounds_name_their_own_coverage(given):
    ends = {"80%_lower": LOW, "80%_upper": HIGH, "95%_lower": LOW - 2, "95%_upper": HIGH + 2}
    frame = pd.DataFrame({".model": "ets", "week": WEEKS, "actual": Y, ".mean": MID} | ends)
    expected = wis(Y, {0.025: LOW - 2, 0.1: LOW, 0.9: HIGH, 0.975: HIGH + 2})
    assert scores(given(frame), layout="wide") == pytest.approx(
        {"quantile": expected, "point": MAE}
    )
    with pytest.raises(ValueError, match="interval has no effect"):
        read(frame, interval=0.8)


def test_the_bounds_of_a_varmax_are_for_the_truths_columns(given):
    ends = {"lower sales": LOW, "lower price": 4.0, "upper sales": HIGH, "upper price": 6.0}
    found = scores(given(pd.DataFrame(ends, WEEKS)), SALES, layout="wide", interval=0.8)
    price = wis(SALES["price"].to_numpy(), {0.1: 4, 0.9: 6})
    assert found == pytest.approx({"sales": BOUNDS, "price": price})
