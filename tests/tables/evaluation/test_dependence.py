"""No test across time rests on an assumption that the data contradict."""

import numpy as np
import pandas as pd
import pytest

from propercast import tables
from tests.tables.forecast_tables import panel

ACROSS_TIME = ["low", "high", "p_value", "chance"]


def compare(*arguments, **options):
    return tables.compare(*arguments, **options, baseline="A", quiet=True)


def notes(result):
    return " ".join(result.attrs["notes"])


def sums_of(days, n=400, seed=0):
    """Outcomes that are sums over so many days, with dates alone, and two equal models."""
    rng = np.random.default_rng(seed)
    y = np.convolve(rng.normal(size=n + days - 1), np.ones(days), "valid")
    frame = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=n), "observed": y})
    return pd.concat(
        [frame.assign(model="A", forecast=-1.0), frame.assign(model="B", forecast=1.0)]
    )


def test_overlapping_errors_get_no_test_until_the_horizon_is_given(tmp_path):
    frame = sums_of(10)
    result = compare(frame, require="B", report=tmp_path / "r.html")
    assert result[[*ACROSS_TIME, "calibration"]].isna().all(axis=None) and result["best"].all()
    assert result.attrs["gate"] == "undecided" and "horizon=10" in notes(result)
    assert "strongly autocorrelated" in (tmp_path / "r.html").read_text("utf-8")
    told, stated = compare(frame, horizon=10), compare(frame.assign(horizon=10))
    pd.testing.assert_frame_equal(told, stated)
    assert told["p_value"].notna().any() and "autocorrelated" not in notes(told)


def test_one_step_errors_are_tested_even_if_a_poor_model_is_autocorrelated():
    frame = sums_of(1)
    pd.testing.assert_frame_equal(compare(frame), compare(frame.assign(horizon=1)))
    drifting = np.linspace(-9, 9, 400) + np.random.default_rng(1).normal(0, 0.1, 400)
    frame.loc[frame["model"] == "B", "forecast"] = drifting
    assert compare(frame)["p_value"].min() < 0.05


@pytest.mark.parametrize("series", [1, 20])
def test_one_long_window_seldom_names_a_false_winner(series):
    rng, runs = np.random.default_rng(0), 60
    run, place, step = np.indices((runs, series, 28)).reshape(3, -1)
    walks = rng.normal(size=(runs, series, 28)) + rng.normal(size=(runs, 1, 28))
    frame = pd.DataFrame({"target": [f"run {i}" for i in run], "shop": place, "time": step})
    frame["observed"] = walks.cumsum(axis=2).ravel()
    models = {"A": frame.assign(forecast=-0.3 * step), "B": frame.assign(forecast=0.3 * step)}
    assert (compare(models)["p_value"] < 0.05).sum() <= 0.1 * runs
    assert (compare(models, horizon=1)["p_value"] < 0.05).sum() > 0.2 * runs


@pytest.mark.parametrize("clock", ["forecast_date", "date"])
@pytest.mark.parametrize("horizon", [None, 1])
def test_a_question_that_is_forecast_on_many_dates_counts_once(clock, horizon):
    rng = np.random.default_rng(0)
    question, day = np.indices((12, 30)).reshape(2, -1)
    frame = pd.DataFrame({"question": question, clock: pd.Timestamp("2024-01-01")})
    frame[clock] += pd.to_timedelta(day, "D")
    frame["observed"] = question % 2
    models = {
        name: frame.assign(predicted=rng.uniform(0.2, 0.8, 12)[question] + rng.normal(0, 0.01, 360))
        for name in "AB"
    }
    result = compare(models, horizon=horizon)
    assert result[[*ACROSS_TIME, "calibration"]].isna().all(axis=None)
    assert result["series_p_value"].notna().any() and "one outcome" in notes(result)


@pytest.mark.parametrize("questions", [1, 12])
@pytest.mark.parametrize("outcome", [0, 1])
def test_questions_that_all_resolve_alike_count_once_too(questions, outcome):
    rng = np.random.default_rng(0)
    question, day = np.indices((questions, 30)).reshape(2, -1)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    frame = pd.DataFrame({"question": question, "date": dates, "observed": outcome})
    models = {
        name: frame.assign(predicted=chance + rng.normal(0, 0.01, len(frame)))
        for name, chance in {"A": 0.7, "B": 0.6}.items()
    }
    result = compare(models)
    assert result[ACROSS_TIME].isna().all(axis=None) and "one outcome" in notes(result)


def test_a_horizon_is_used_or_refused():
    frame, _ = panel({"A": (0, 1), "B": (1, 1)}, origins=30, horizons=3)
    pd.testing.assert_frame_equal(compare(frame, horizon=3), compare(frame))
    assert compare(frame, horizon=6)["p_value"].max() > compare(frame)["p_value"].max()
    with pytest.raises(ValueError, match="spans 3 origins, so leave out horizon=1"):
        compare(frame, horizon=1)
    with pytest.raises(ValueError, match="spans 2 origins, so leave out horizon=1"):
        tables.backtest(frame, level=0.1, horizon=1)
    undated = sums_of(1).rename(columns={"date": "id"}).astype({"id": int})
    with pytest.raises(ValueError, match="no dates, so leave out horizon=1"):
        compare(undated, horizon=1)


def test_a_horizon_turns_the_steps_of_a_nixtla_table_into_origins():
    y = np.random.default_rng(0).normal(size=50)
    frame = pd.DataFrame({"unique_id": "a", "ds": range(50), "y": y, "A": 0.0, "B": 1.0})
    assert "horizon=1" in notes(compare(frame)) and compare(frame)["p_value"].isna().all()
    stated = compare(frame.assign(cutoff=frame["ds"] - 1))
    pd.testing.assert_frame_equal(compare(frame, horizon=1), stated)


def test_a_backtest_judges_overlap_by_the_outcomes_alone(tmp_path):
    def backtest(frame, **options):
        return tables.backtest(frame.query("model == 'A'"), level=0.05, quiet=True, **options)

    ten_days = sums_of(10).assign(forecast=-1.645 * np.sqrt(10))
    result = backtest(ten_days, report=tmp_path / "r.html")
    assert result[["zone", "kupiec_p", "dq_p"]].isna().all(axis=None)
    assert "horizon=10" in notes(result) and backtest(ten_days, horizon=1)["dq_p"].item() < 0.01
    drifting = sums_of(1).assign(forecast=np.tile(np.linspace(-12, 1, 400), 2))
    assert backtest(drifting)["independence_p"].item() < 0.01


def test_one_outcome_is_not_backtested_as_many():
    frame = pd.DataFrame({"forecast_date": pd.date_range("2024-01-01", periods=60), "q0.1": 5.0})
    result = tables.backtest(frame.assign(observed=6.0), level=0.1, quiet=True)
    assert result[["zone", "kupiec_p"]].isna().all(axis=None) and "one outcome" in notes(result)
