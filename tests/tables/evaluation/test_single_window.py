"""One window of forecasts that has only its dates gets no test across time."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.tsa.arima.model import ARIMA

from propercast import tables

WEEK = np.array([0, 1, 3, 2, 6, 9, 4.0])


def dated(y, **models):
    return pd.DataFrame({"date": pd.date_range("2024-01-01", periods=len(y)), "actual": y} | models)


def is_tested(frame, **options):
    result = tables.compare(frame, quiet=True, **options)
    found = result["p_value"].notna().any()
    assert found != ("gives no horizon" in " ".join(result.attrs["notes"]))
    return found


def noisy_walk(rng, n, noise):
    return 100 + rng.normal(size=n).cumsum() + rng.normal(0, noise, n)


@pytest.mark.parametrize("noise", [1, 2, 8])
def test_noise_does_not_hide_a_window_of_28_steps(noise):
    rng = np.random.default_rng(noise)
    frames = [dated(noisy_walk(rng, 28, noise), a=98.0, b=102.0) for _ in range(15)]
    assert not any(map(is_tested, frames))
    assert all(is_tested(frame, horizon=1) for frame in frames)


def test_an_arima_is_tested_one_step_ahead_but_not_from_one_origin():
    rng = np.random.default_rng(0)
    y = noisy_walk(rng, 140, 6) + np.tile(WEEK, 20)
    model = ARIMA(y, order=(1, 1, 1), seasonal_order=(0, 1, 1, 7))
    fit, rival = model.filter([0.3, -0.8, -0.7, 36]), y[112:] + rng.normal(0, 9, 28)
    assert is_tested(dated(y[112:], arima=fit.predict(112, 139), rival=rival))
    assert not is_tested(dated(y[112:], arima=fit.predict(112, 139, dynamic=True), rival=rival))


def test_the_order_of_the_rows_and_the_level_of_each_series_do_not_matter():
    rng = np.random.default_rng(0)
    shops = [
        dated(size * noisy_walk(rng, 14, 9), a=size * (97 + np.tile(WEEK, 2)), shop=f"shop {size}")
        for size in (1, 10, 1000)
    ]
    frame = pd.concat(shops).sample(frac=1, random_state=0)
    frame["b"] = frame["actual"] * rng.uniform(0.9, 1.1, len(frame))
    assert not is_tested(frame) and is_tested(frame.assign(a=frame["b"] * 1.01))


def test_a_long_table_is_one_window_only_if_no_model_responds():
    rng = np.random.default_rng(0)
    y, weekly = 100 + rng.normal(0, 9, 140), 97 + np.tile(WEEK, 20)
    assert not is_tested(dated(y, flat=100.0, weekly=weekly))
    assert is_tested(dated(y, weekly=weekly, last=np.r_[100, y[:-1]]))
    assert is_tested(dated(y, a=99.0, b=102.0))


def test_the_usual_constant_baselines_are_tested():
    rng = np.random.default_rng(0)
    y, spread = rng.normal(size=40), rng.uniform(0.8, 1.2, (2, 40))
    assert is_tested(dated(y, zero=0.0, last=np.r_[0, y[:-1]]))
    assert is_tested(dated(1.0 * (y > 0), base_rate=0.5, a=rng.uniform(0.3, 0.7, 40)))
    z = stats.norm.ppf(0.75)
    bands = {
        f"{m}_q{q}": s * sd
        for m, sd in zip("ab", spread, strict=True)
        for q, s in [(25, -z), (75, z)]
    }
    assert is_tested(dated(y, **bands))


def test_origins_are_not_the_steps_of_a_window():
    frame = dated(100 + np.random.default_rng(0).normal(size=28), a=99.0, b=102.0)
    assert not is_tested(frame) and is_tested(frame.rename(columns={"date": "origin"}))
