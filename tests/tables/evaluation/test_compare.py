"""`tables.compare`: its confidence intervals, its recommendation and its calibration tests."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import propercast as pc
from propercast import tables
from propercast.comparison.pairwise import Pairwise
from propercast.tables.evaluation import ranking
from tests.tables.forecast_tables import NAMES, panel, relative_skill, wis

MODELS = {"ideal": (0, 1), "narrow": (0, 0.4), "high": (1.5, 1)}
INTERVAL = ["low", "high", "p_value"]
SERIES = [f"series_{name}" for name in INTERVAL]


def compare(*arguments, **options):
    return tables.compare(*arguments, **options, quiet=True)


def notes(result):
    return " ".join(result.attrs["notes"])


def test_both_intervals_are_the_leaderboards():
    frame, _ = panel(MODELS, origins=20, horizons=3, sizes=np.arange(1, 13))
    frame = frame.sample(frac=0.8, random_state=0)
    result = compare(frame, baseline="narrow").set_index("model")
    scored = frame.assign(loss=wis(frame))
    for across, rows, cells, columns in [
        ("time", ["origin"], ["location", "horizon"], INTERVAL),
        ("series", ["origin", "horizon"], ["location"], SERIES),
    ]:
        losses = scored.pivot(index=rows, columns=["model", *cells], values="loss")
        shape = losses.T.droplevel("model").index.unique().sort_values()
        arrays = {name: losses[name].reindex(columns=shape).to_numpy() for name in MODELS}
        board = pc.leaderboard(arrays, 3, "narrow", across)
        np.testing.assert_allclose(result.loc[board.index, columns], board[INTERVAL])
        assert board[INTERVAL].drop("narrow").notna().all(axis=None)
    expected = relative_skill(frame, scored["loss"], "narrow").sort_values()
    assert result.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(result["relative"], expected)
    own = scored.groupby("model")["loss"].agg(["size", "mean"]).loc[result.index]
    np.testing.assert_allclose(result[["n", "score"]], own)
    np.testing.assert_allclose(result["share"], own["size"] / own["size"]["narrow"])


@pytest.mark.parametrize(
    ("origins", "series", "time", "across_series"),
    [(8, 10, True, True), (7, 10, False, True), (1, 10, False, True), (8, 9, True, False)],
)
def test_an_interval_is_given_where_there_is_evidence(origins, series, time, across_series):
    result = compare(panel(MODELS, origins, series)[0], baseline="ideal")
    row = result.set_index("model").loc["high"]
    assert (row["low"] > 0, row["series_low"] > 0) == (time, across_series)
    assert ("No confidence interval across time" in notes(result)) != time
    assert ("No confidence interval across series" in notes(result)) != across_series


def test_copies_of_a_series_in_one_cluster_add_no_evidence():
    frame, _ = panel(MODELS)
    copies = [frame.assign(shop=frame["location"], location=frame["location"] + k) for k in "abcd"]
    plain, copied = compare(frame), compare(pd.concat(copies), cluster="shop")
    np.testing.assert_allclose(copied[SERIES], plain[SERIES])
    assert compare(pd.concat(copies))["series_low"].iloc[-1] > plain["series_low"].iloc[-1]


def test_rows_with_no_dates_are_compared_in_any_order():
    rng = np.random.default_rng(0)
    y = np.sort(rng.normal(size=200))
    frames = {
        m: pd.DataFrame({"id": range(200), "y": y, "forecast": x}) for m, x in [("a", 0), ("b", 1)]
    }
    result = compare(frames, baseline="b").set_index("model")
    test = pc.compare_series(y**2, (y - 1) ** 2)
    np.testing.assert_allclose(result[SERIES].loc["a"], [*np.sqrt(test.interval), test.p_value])
    assert result["score"]["a"] == pytest.approx(np.sqrt(np.mean(y**2)))
    assert np.isnan(result["low"]["a"]) and "no dates" in notes(result)
    shuffled = {m: own.sample(frac=1, random_state=1) for m, own in frames.items()}
    np.testing.assert_allclose(compare(shuffled, baseline="b")[SERIES], result[SERIES])


def test_a_model_under_the_share_is_left_out_and_named():
    frame, _ = panel(MODELS)
    frame = frame[(frame["model"] != "narrow") | (frame["location"] < "s08")]
    assert "narrow" in set(compare(frame)["model"])
    result = compare(frame, baseline="high", min_share=0.75)
    without = compare(frame[frame["model"] != "narrow"], baseline="high")
    pd.testing.assert_frame_equal(result, without)
    assert "under 75% of the baseline's forecasts: narrow" in notes(result)


def test_the_richest_kind_of_the_baseline_or_of_most_models():
    frame = pd.DataFrame({"unique_id": "a", "ds": range(9), "y": 1.0, "A": 2.0, "B": 3.0, "C": 4.0})
    frame = frame.assign(**{"A-lo-80": 0.0, "A-hi-80": 3.0})
    assert compare(frame)["kind"].tolist() == ["point"] * 3
    assert compare(frame, baseline="A")["kind"].tolist() == ["quantile"]
    frame = frame.assign(**{"B-lo-80": 0.0, "B-hi-80": 4.0})
    result = compare(frame)
    assert result["model"].tolist() == ["A", "B"] and "no quantile forecasts: C" in notes(result)
    assert compare(frame, baseline="C")["kind"].tolist() == ["point"] * 3


def test_calibration_names_each_fault():
    models = MODELS | {"wide": (0, 2.5), "low": (-1.5, 1)}
    result = compare(panel(models, origins=40, series=20)[0]).set_index("model")["calibration"]
    assert pd.isna(result["ideal"])
    assert result.drop("ideal").to_dict() == {
        "narrow": "too narrow",
        "wide": "too wide",
        "high": "biased high",
        "low": "biased low",
    }


def test_series_that_share_one_origin_prove_no_fault():
    result = compare(panel(MODELS, origins=1, series=300)[0])
    assert result["calibration"].isna().all()


@pytest.mark.parametrize("kind", ["mean", "median"])
def test_the_bias_of_a_point_is_judged_as_what_it_is(kind):
    y = np.random.default_rng(0).exponential(size=(60, 20))  # mean 1, median log 2
    series, days = np.indices((20, 60)).reshape(2, -1)
    frame = pd.DataFrame({"unique_id": series, "ds": days, "cutoff": days - 1, "y": y.T.ravel()})
    result = compare(frame.assign(A=1.0, B=np.log(2)), kind=kind).dropna(subset="calibration")
    expected = ["B", "biased low"] if kind == "mean" else ["A", "biased high"]
    assert result[["model", "calibration"]].values.tolist() == [expected]


def test_the_steps_of_one_nixtla_forecast_are_not_origins():
    series, days = np.indices((12, 28)).reshape(2, -1)
    y = np.random.default_rng(0).normal(size=len(days))
    frame = pd.DataFrame({"unique_id": series, "ds": days, "y": y, "A": 0.0, "B": 1.0})
    one = compare(frame, baseline="A")
    assert one[["p_value", "calibration"]].isna().all(axis=None) and one["series_low"][1] > 1
    assert "from one origin" in notes(one) and "Calibration is not tested" in notes(one)
    assert compare(frame.assign(cutoff=days - 1), baseline="A")["low"][1] > 1


def test_one_origin_of_series_with_different_lengths_is_one_origin():
    series, step = np.indices((33, 6)).reshape(2, -1)
    y = np.random.default_rng(0).normal(size=len(step))
    frame = pd.DataFrame({"unique_id": series, "cutoff": 50 + series, "ds": 51 + series + step})
    result = compare(frame.assign(y=y, A=0.0, B=1.0), baseline="A")
    assert np.isnan(result["p_value"][1]) and result["series_p_value"][1] < 0.05


def test_a_true_mean_is_seldom_accused():
    rng, accused = np.random.default_rng(0), []
    series, origin, step = np.indices((10, 24, 3)).reshape(3, -1)
    keys = pd.DataFrame({"cutoff": origin, "ds": origin + step + 1, "unique_id": series})
    for trial in range(60):
        walk = (rng.normal(size=28) + rng.normal(size=(10, 28))).cumsum(axis=1)
        outcomes = {"y": walk[series, keys["ds"]], "A": walk[series, origin]}
        accused.append(keys.assign(**outcomes, target=f"trial {trial}"))
    assert compare(pd.concat(accused))["calibration"].notna().mean() <= 0.1


def test_a_note_on_many_groups_is_given_once():
    result = compare(panel(MODELS)[0], by="location")
    [note] = [note for note in result.attrs["notes"] if "across series" in note]
    assert "for location s00 and 11 more groups" in note and len(result) == 36


def test_the_chance_is_that_of_the_two_models_own_test():
    frame, _ = panel({"old": (0.15, 1), "new": (0, 1)}, horizons=1)
    losses = frame.assign(loss=wis(frame)).pivot(index="origin", columns=["model", "location"])
    board = pc.leaderboard({m: losses["loss"][m].to_numpy() for m in ("old", "new")}, 1, "old")
    result = compare(frame, baseline="old").set_index("model")
    np.testing.assert_allclose(result["chance"][board.index], board["chance"])
    assert 0.05 < result["chance"]["new"] < 0.95


def test_a_third_models_huge_error_does_not_put_the_best_model_behind():
    rng = np.random.default_rng(0)
    errors = rng.uniform(0.5, 2, 200)
    wide = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=200), "A": errors})
    wide = wide.assign(B=0.9 * errors, C=rng.uniform(0.5, 2.5, 200), actual=0.0)
    wide.loc[7, ["B", "C"]] = np.nan, 1e4
    frame = wide.melt(["date", "actual"], var_name="model", value_name="forecast").dropna()
    result = compare(frame).set_index("model")
    assert result["relative"]["B"] > result["relative"]["A"]  # as the field's formula has it
    assert result["recommended"].to_dict() == {"A": False, "B": True, "C": False}
    assert result["best"]["B"] and result["p_value"]["B"] == 1 and result["chance"]["B"] == 0.95
    assert "Recommended: B, with 0.900 times the RMSE of A" in notes(result)
    assert compare(frame, require="B", baseline="A").attrs["gate"] == "pass"


@pytest.mark.parametrize("total", [0.999999, 0.999, 1.001])
def test_both_sides_of_each_contest_show_no_bias(total):
    rng = np.random.default_rng(0)
    p = rng.uniform(0.2, 0.8, 200).round(3)
    won = 1.0 * (rng.random(200) < p)
    home = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=200), "side": "home"})
    away = home.assign(side="away", predicted=total - p, observed=1 - won)
    result = compare(pd.concat([home.assign(predicted=p, observed=won), away]))
    assert result["calibration"].isna().all() and "not tested" not in notes(result)


def events(log_odds, rng, **models):
    """Events with these true log odds, and each model's slope and shift of them."""
    frame = pd.DataFrame({"id": range(len(log_odds))})
    frame["observed"] = 1.0 * (rng.random(len(frame)) < expit(log_odds))
    return pd.concat(
        frame.assign(model=name, predicted=expit(slope * log_odds + shift))
        for name, (slope, shift) in models.items()
    )


def test_probabilities_that_are_too_sure_or_not_sure_enough_are_named():
    rng = np.random.default_rng(0)
    models = {"true": (1, 0), "bold": (2.5, 0), "timid": (0.4, 0), "high": (1, 0.7)}
    result = compare(events(rng.normal(0, 1.3, 2000), rng, **models)).set_index("model")
    assert result["calibration"].dropna().to_dict() == {
        "bold": "overconfident",
        "timid": "underconfident",
        "high": "biased high",
    }


@pytest.mark.parametrize(("mean", "dated"), [(0, False), (-3, False), (0, True)])
def test_true_probabilities_are_seldom_called_miscalibrated(mean, dated):
    rng = np.random.default_rng(1)
    frame = events(rng.normal(mean, 1.3, 100 * 150), rng, true=(1, 0))
    run, frame["id"] = np.divmod(frame["id"], 150)
    frame["target"] = "run " + run.astype(str)
    frame = frame.rename(columns={"id": "time"} if dated else {})
    assert compare(frame)["calibration"].notna().mean() <= 0.1


@pytest.mark.parametrize("skewed", ["dates", "cluster"])
def test_a_few_odd_series_do_not_pad_all_the_others(skewed, monkeypatch):
    frame, _ = panel(MODELS, origins=6, series=300, horizons=1)
    number = frame["location"].str[1:].astype(int)
    frame["shop"] = np.where(number < 30, frame["location"], "large")
    if skewed == "dates":
        for clock in ("origin", "date"):
            frame[clock] -= pd.to_timedelta(50 * (number + 1) * (number < 30), "D")
    frame = frame.sample(frac=0.9, random_state=0)
    sizes = []

    def measured(losses, *more, **options):
        sizes.append(losses.size)
        return Pairwise(losses, *more, **options)

    monkeypatch.setattr(ranking, "Pairwise", measured)
    result = compare(frame, baseline="ideal", cluster="shop")
    assert max(sizes) < 2 * len(frame)
    monkeypatch.setattr(ranking, "MOST_PADDING", np.inf)
    pd.testing.assert_frame_equal(result, compare(frame, baseline="ideal", cluster="shop"))
    assert max(sizes) > 20 * len(frame) and result["series_low"].notna().all()


def test_one_team_with_levels_of_its_own_does_not_stop_the_others():
    frame, _ = panel(MODELS)
    teams = {name: own.drop(columns="model") for name, own in frame.groupby("model")}
    odd = teams["high"].drop(columns=NAMES).assign(**{"q0.3": 9.0, "q0.7": 11.0})
    result = compare(teams | {"odd": odd})
    pd.testing.assert_frame_equal(result, compare(teams))
    assert "for lack of those levels: odd" in notes(result)


def test_crossed_quantiles_and_an_impossible_outcome_are_pointed_out():
    frame, _ = panel(MODELS)
    assert "crossed" not in notes(compare(frame)) and "Check" not in notes(compare(frame))
    frame.loc[:3, "q0.1"] = 20.0
    frame.loc[(frame["location"] == "s03") & (frame["date"] == "2024-01-13"), "observed"] = -500
    said = notes(compare(frame))
    assert "crossed quantiles, scored as given: ideal (4 of 288)" in said
    assert "The lowest is -500, for location s03" in said


def test_the_runner_up_is_named_when_the_baseline_is_another_model():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=60), "actual": 0.0})
    frame = frame.assign(A=rng.normal(0, 1, 60), B=rng.normal(0, 1.05, 60), C=rng.normal(0, 4, 60))
    ratio = np.sqrt((frame["A"] ** 2).sum() / (frame["B"] ** 2).sum())
    chance = pc.skill(frame["A"] ** 2, frame["B"] ** 2).chance
    first, second = compare(frame, baseline="C").attrs["notes"][-2:]
    assert first.startswith("Recommended: A") and "of C" in first and "95%" in first
    assert second.startswith(f"Against the runner-up: A, with {ratio:.3f} times the RMSE of B")
    assert chance < 0.925 and f"about {5 * round(20 * chance)}%" in second
    assert "runner-up" not in notes(compare(frame)) + notes(compare(frame, baseline="B"))
