"""The report says what is true of forecasts whose faults are known, with no script running."""

import base64
import gzip
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, poisson

from propercast import tables
from propercast.cli import main
from propercast.tables.report import packing, wording
from tests.tables.report.report_tables import COLUMNS, LEVELS, cases, forecasts, wis, words

FAULT = re.compile("is (too narrow|too wide|biased)")
CAST = {"right": (0, 1), "tight": (0, 0.4), "loose": (0, 3), "up": (1, 1), "down": (-2, 1)}


def kept(page):
    """The names of the series in the first explorer."""
    data = json.loads(re.search('application/json">(.*?)</script>', page)[1])
    return [series["name"] for series in data["series"]]


def test_dates_that_may_be_one_window_are_not_called_origins(report):
    y = np.random.default_rng(0).normal(size=28)
    dates = pd.date_range("2025-03-01", periods=28)
    table = pd.DataFrame({"date": dates, "observed": y, "mean": 0.5})
    assert "· 28 dates ·" in words(report(table), "summary")
    assert "· 28 forecast dates (origins) ·" in words(report(table, horizon=1), "summary")


def test_the_summary_names_the_input_the_period_the_leader_and_its_margin(report, tmp_path):
    table = forecasts(CAST, origins=200, series=12)
    table.to_csv(tmp_path / "spring sales.csv", index=False)
    page = report(tmp_path / "spring sales.csv", baseline="down")
    scores = wis(table).groupby(table.model).mean().sort_values()
    lead, gain = 1 - scores["right"] / scores.iloc[1], 1 - scores["right"] / scores["down"]
    summary = words(page, "summary")
    assert words(page).startswith("Forecast report spring sales.csv 2020")
    for claim in [
        f"2020-01-11 to {table.date.max():%Y-%m-%d} · 12 series · 200 forecast dates (origins)",
        "· 5 models",
        f"Use right: it scored {gain:.0%} better than the baseline (down), and the chance that it "
        "wins again over the next period is high, about 95%.",
        f"runner-up do as well? No. right scored {lead:.0%} better than {scores.index[1]},",
        "scored another way? Yes.",
    ]:
        assert claim in summary


def test_many_files_are_named_by_their_folder_and_no_more(report, tmp_path):
    table, folder = forecasts(CAST), tmp_path / "private" / "runs"
    folder.mkdir(parents=True)
    for model, own in table.groupby("model"):
        own.drop(columns="observed").to_csv(folder / f"{model}.csv", index=False)
    table[["date", "observed"]].drop_duplicates().to_csv(tmp_path / "sales.csv", index=False)
    page = report(folder, truth=tmp_path / "sales.csv")
    assert "5 files in runs and sales.csv" in words(page) and "private" not in page


@pytest.mark.parametrize("command", [tables.score, tables.compare])
def test_each_fault_is_named_as_compare_names_it(report, command):
    table = forecasts(CAST, origins=200, series=3)
    named = tables.compare(table, quiet=True).set_index("model")["calibration"].dropna()
    truth = {"tight": "too narrow", "loose": "too wide", "up": "biased high", "down": "biased low"}
    assert named.to_dict() == truth
    text = words(report(table, command), "calibration")
    assert all(f"{model} is {fault} Its" in text for model, fault in truth.items())
    assert "right Its 90% prediction intervals held" in text


@pytest.mark.parametrize("origins", [6, 24])
def test_an_ideal_forecaster_is_not_accused_in_short_backtests(report, origins):
    accused = narrow = 0
    for seed in range(20):
        models = {"ideal": (0, 1), "shifted": (1, 1)}
        text = words(report(forecasts(models, origins=origins, horizons=4, series=8, seed=seed)))
        accused += bool(re.search("ideal " + FAULT.pattern, text))
        narrow += "shifted is too narrow" in text
        assert not re.search("looks|may be (biased|too)|no clear sign", text)
    assert accused <= 2 and narrow <= 2


def test_less_data_never_gives_firmer_words(report):
    page = report(forecasts({"far": (4, 1), "further": (6, 0.3)}, origins=3, horizons=4))
    assert "cannot say whether that will last" in words(page) and not FAULT.search(words(page))
    assert "calibrated? Not tested." in words(page) and "chance" not in words(page, "summary")
    assert re.search("only 3 origins .* a test needs 12, as the forecasts overlap", words(page))
    assert "fell below its" in words(page, "summary")


def test_a_win_among_equals_is_seldom_given_a_high_chance(report):
    rng, frame, claims = np.random.default_rng(0), cases(origins=30, series=12), 0
    for _ in range(10):
        noisy = (frame.assign(centre=frame.centre + rng.normal(size=len(frame))) for _ in "abcd")
        table = pd.concat(forecasts({m: (0, 1)}, own) for m, own in zip("abcd", noisy, strict=True))
        summary = words(report(table, baseline="a"), "summary")
        claims += "is high, about" in summary
    assert claims <= 1 and "the chance that it wins again" in summary


def test_a_clear_win_over_the_baseline_is_told_apart_from_a_close_race(report):
    table = forecasts({"a": (0.1, 1), "b": (-0.1, 1), "naive": (3, 1)}, origins=100)
    summary = words(report(table, baseline="naive"), "summary")
    assert "is high, about 95%" in summary and "runner-up do as well? Maybe." in summary


def test_a_forecast_of_146_percent_of_demand_is_not_called_low(report):
    frame = cases(origins=60, series=10).drop(columns=["centre", "sd"])
    rng = np.random.default_rng(0)
    frame["observed"] = rng.poisson(3, len(frame)) * (rng.random(len(frame)) < 0.4)
    table = frame.assign(model="eager", forecast=1.46 * frame.observed.mean())
    text = words(report(table), "summary")
    assert "is 146% of the actual total" in text and "it forecasts too high" in text


def test_sales_clipped_at_zero_get_no_clean_bill(report):
    frame = cases(origins=6, series=200).drop(columns=["centre", "sd"])
    frame["observed"] = np.random.default_rng(0).normal(size=len(frame)).clip(0)
    quantiles = dict(zip(COLUMNS, [0, 0, 0, 1.645, 3], strict=True))
    text = words(report(frame.assign(model="generous", **quantiles)), "summary")
    assert (
        f"{(frame.observed < 1.645).mean():.0%} of outcomes fell below its 75% quantile, where 75%"
        in text
    )


def test_ties_in_counts_are_not_faults(report):
    y = np.random.default_rng(0).poisson(0.7, 2000)
    table = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=2000), "observed": y})
    table = pd.concat(
        table.assign(model=name, **{f"q{p}": poisson.ppf(p, mean) for p in LEVELS})
        for name, mean in {"right": 0.7, "wrong": 3}.items()
    )
    text = words(report(table), "calibration")
    assert re.search("wrong is [a-z ]*biased high", text)
    assert not re.search("right is|fell", text.partition("wrong")[0].partition("narrower")[2])


def intermittent():
    """One model wins because the others go below zero, and then because of one large series."""
    frame = cases(origins=24, series=20).drop(columns=["centre", "sd"])
    large = (frame.unique_id == "shop 00").to_numpy()
    size = np.where(large, 300, 1)
    frame["observed"] = size * np.random.default_rng(0).exponential(size=len(frame))
    right = -np.log1p(-np.array(LEVELS)) * size[:, None]
    spill = np.array([8, 2, 0, 0, 0]) * size[:, None]
    models = {
        "Croston": right * np.where(large, 1, 2.5)[:, None],
        "ETS": right * np.where(large, 2.2, 1)[:, None] - spill,
    }
    return pd.concat(
        frame.assign(model=name, **dict(zip(COLUMNS, values.T, strict=True)))
        for name, values in models.items()
    ).reset_index(drop=True)


def test_a_winner_that_rests_on_a_choice_is_exposed_with_the_option(report, tmp_path, capsys):
    table = intermittent()
    page = report(table)
    summary, rows = words(page, "summary"), words(page, "choices")
    assert "Use Croston" in summary
    assert "Not always. ETS is best with a floor at zero and log scores." in summary
    assert "and each series scaled --floor 0 --history FILE ETS changed 2 of 2" in rows
    assert 'shop 00, the series with the largest errors --where "unique_id!=shop 00"' in rows

    # Each option, as it is printed, gives the leader and the margin that are printed beside it.
    table.to_csv(tmp_path / "f.csv", index=False)
    pattern = (
        r"(--(?:floor|where)(?:(?!FILE| With).)*?) (ETS|Croston)(?: changed)? \d of 2 (\S+ \w+)"
    )
    printed = re.findall(pattern, rows)
    assert len(printed) == 4
    for option, first, margin in printed:
        main(["score", str(tmp_path / "f.csv"), "--format", "json", *shlex.split(option)])
        skill = {row["model"]: row["relative"] for row in json.loads(capsys.readouterr().out)}
        assert min(skill, key=skill.get) == first
        assert wording.gain(skill["Croston"] / skill["ETS"]) == margin


def test_scales_come_only_from_before_the_forecasts_that_they_scale(report):
    table = intermittent()
    table[COLUMNS] = table[COLUMNS].clip(lower=0)
    early = table.origin < table.origin.unique()[6]
    truth = table[early & (table.model == "ETS")]
    scale = truth.groupby("unique_id")["observed"].agg(lambda y: y.diff().abs().mean())
    scores = (wis(table) / table.unique_id.map(scale))[~early].groupby(table.model).sum()
    margin = wording.gain(scores["Croston"] / scores["ETS"])
    assert f"--history FILE ETS changed 2 of 2 {margin}" in words(report(table), "choices")
    one = words(report(table[table.origin == table.origin.max()]), "choices")
    assert "Not tried with each series scaled: that needs outcomes from before" in one


def test_the_choices_that_were_made_are_undone_in_turn(report):
    table = intermittent()
    table["price"] = np.where(table.unique_id == "shop 00", 2.0, 1.0)
    page = report(table, floor=0, transform="log1p", weights="price")
    assert "Use ETS" in words(page) and "log1p scale and weighted by price" in words(page)
    assert "With no transform leave out --transform Croston changed" in words(page, "choices")
    assert "With no weights leave out --weights ETS 1 of 2" in words(page, "choices")


def test_sorting_crossed_quantiles_can_change_the_leader(report):
    table = forecasts({"muddled": (0, 1), "tidy": (0.5, 1)}, origins=100)
    own = table.model == "muddled"
    table.loc[own, COLUMNS] = table.loc[own, COLUMNS[::-1]].to_numpy()
    page = report(table)
    assert "muddled is best with sorted quantiles" in words(page, "summary")
    assert "out of order in 100 of 100" in words(page, "calibration")


def test_one_target_has_one_winner_whatever_kinds_it_holds(report):
    wide = cases(series=3).rename(columns={"origin": "cutoff", "date": "ds", "observed": "y"})
    centre = wide.pop("centre") + 0 * wide.pop("sd")
    for name, shift, reach in [("sharp", 0.3, 1.3), ("vague", 0, 9)]:
        wide[name] = centre + shift
        wide[f"{name}-lo-80"], wide[f"{name}-hi-80"] = wide[name] - reach, wide[name] + reach
    page = report(wide.assign(plain=centre), tables.score)
    assert page.count('class="card summary"') == 1 and "Use sharp" in words(page)
    assert "for lacking this kind of forecast: plain" in words(page, "summary")


def test_each_target_has_its_own_recommendation(report):
    parts = [
        forecasts({"a": (i % 2, 1), "b": (1 - i % 2, 1)}, origins=30).assign(target=f"t{i:02}")
        for i in range(13)
    ]
    page = report(pd.concat(parts))
    assert re.findall(r"<h2>Use <i>(\w)</i>:", page) == list("ab" * 7)[:13]
    assert "t01 b" in words(page, "overview") and '--where "target=t12"' in words(page)


def test_ties_and_tiny_margins_are_put_in_words(report):
    tie = report(forecasts({"a": (0, 1), "b": (0, 1), "c": (0, 1), "d": (2, 1)}))
    assert "Use a, b or c: they have the same score." in words(tie)
    close = words(report(forecasts({"a": (0.5, 1), "b": (0.5 + 1e-9, 1)})), "summary")
    assert "scored under 0.1% better" in close


def test_with_no_ranking_no_model_is_called_best(report):
    two = forecasts({"a": (0, 1), "b": (1, 1)})
    text = words(report(two[(two.date < "2020-05-23") == (two.model == "a")], tables.score))
    assert "cannot be ranked" in text
    assert not re.search("Use|best|Ranking", text.partition("What was read")[0])


def test_a_model_with_a_few_easy_forecasts_does_not_lead(report):
    table = forecasts({"a": (0.5, 1), "b": (1, 1), "stray": (0, 1)})
    table = table[(table.model != "stray") | (wis(table) < 0.3)]
    summary = words(report(table, tables.score), "summary")
    assert "Use a:" in summary and "too few forecasts: stray" in summary


def test_slices_worst_series_and_skipped_cases_agree_with_sums_by_hand(report):
    table = forecasts({"a": (0, 1), "b": (0.8, 1), "c": (2, 1)}, origins=12, horizons=3, series=14)
    table["region"] = np.where(table.unique_id < "shop 05", "north", "south")
    table.loc[(table.model == "a") & (table.unique_id == "shop 07"), COLUMNS] += 3
    table["step"] = (table.date - table.origin).dt.days // 7
    loss, given = wis(table), table.drop(columns="step")
    text = words(report(given, by=["region", "unique_id"], baseline="b"), "slices")
    for key in ("step", "region", "origin"):
        sums = loss.groupby([table.model, table[key]]).sum().unstack()
        rows = (sums / sums.loc["b"]).map("{:.2f}".format).apply(" ".join, axis=1)
        assert f"a {rows['a']} b {rows['b']} c {rows['c']}" in text
    a, b = loss.groupby([table.unique_id, table.model]).mean()["shop 07"][:2]
    assert f"Ratio shop 07 36 {a:.4g} {b:.4g} {a / b:.2f}" in text

    late = (table.origin < "2020-01-25") | (table.unique_id == "shop 03") | (table.step == 3)
    text = words(report(given[~(late & (table.model == "c"))]), "skipped")
    count = (late & (table.model == "c")).sum()
    assert f"c {count} 1 series: shop 033 origins: 2020-01-04 to 2020-01-181 horizon: 3" in text
    assert "c 100% 100% 100% 38% 38%" in text


def test_codes_are_shown_with_the_names_that_the_truth_gives(report):
    table = forecasts({"a": (0, 1), "b": (1, 1)}, series=2).rename(
        columns={"unique_id": "location"}
    )
    table["location"] = table.location.str[-2:]
    truth = table[["location", "date", "observed"]].drop_duplicates()
    truth["location_name"] = truth.location.map({"00": "Ohio", "01": "Utah"})
    page = report(table.drop(columns="observed"), truth=truth, by="location")
    assert sorted(kept(page)) == ["Ohio (00)", "Utah (01)"]
    assert "By location Model Ohio (00) Utah (01)" in words(page)


def test_a_code_that_begins_with_a_digit_is_shown_with_its_key(report):
    table = forecasts({"a": (0, 1), "b": (1, 1)}, series=2)
    codes = dict(zip(table.unique_id.unique(), ["15036", "15056BL"], strict=True))
    page = report(table.replace({"unique_id": codes}))
    assert sorted(kept(page)) == ["unique_id 15036", "unique_id 15056BL"]


def test_no_row_of_a_long_result_is_dropped_unsaid(report, monkeypatch):
    table = forecasts({"a": (0, 1), "b": (1, 1)}, origins=2, series=600)
    page = report(table, tables.score, by="unique_id")
    rest = gzip.decompress(base64.b64decode(re.search('data-rest="(.*?)"', page)[1]))
    assert page.partition('id="rows"')[2].count("<tr>") - 1 + len(json.loads(rest)) == 1200
    monkeypatch.setattr(packing, "_CELLS", 2000)
    text = words(report(table, tables.score, by="unique_id"), "rows")
    assert re.search(r"room for the first \d+ of 1,200", text)


def test_a_season_of_50_models_fits_and_30000_series_take_no_more(report):
    rng = np.random.default_rng(0)
    frame = cases(origins=30, horizons=5, series=53)
    frame[["observed", "centre", "sd"]] *= 37.3
    table = forecasts({f"team {i}": (i / 50, 1) for i in range(50)}, frame)
    table[COLUMNS] += rng.normal(0, 20, (len(table), 1)) + rng.random((len(table), 5))
    season = report(table)
    assert len(season.encode()) < 10_000_000 and len(kept(season)) == 53

    table = forecasts({"a": (0, 1), "b": (1, 1)}, origins=2, horizons=2, series=30_000)
    table.loc[(table.unique_id == "shop 12345") & (table.model == "a"), COLUMNS] += 5
    many = report(table, tables.score, by="unique_id")
    assert len(many) <= len(season) and "shop 12345" in kept(many)
    assert f"keeps {len(kept(many))} of the 30,000 series: those that weigh most" in words(many)


def test_series_give_way_before_the_limit_does(report, monkeypatch):
    table = forecasts({"a": (0, 1), "b": (1, 1)}, origins=30, horizons=4, series=40)
    monkeypatch.setattr(packing, "LIMIT", limit := len(report(table).encode()) - 50_000)
    page = report(table)
    assert len(page.encode()) <= limit and f"keeps {len(kept(page))} of the 40" in words(page)


def test_a_backtest_names_each_fault(report):
    rng, at = np.random.default_rng(0), np.arange(2000)
    y, right = rng.normal(size=2000), norm.ppf(0.01)
    table = pd.DataFrame({"date": pd.bdate_range("2010-01-01", periods=2000), "observed": y})
    bunched = np.where(abs(at - 900.5) < 10, 5, -9)
    table = table.assign(right=right, bold=-1.5, timid=-5.0, bunched=bunched)
    text = words(report(table, tables.backtest, level=0.01), "summary")
    for claim in [
        "3 of 4 models fail the backtest",
        "Use right: it has the best pinball loss",
        f"right Not rejected. {(y < right).sum()} misses in 2,000 forecasts, where 20 were",
        f"bold Fails. {(y < -1.5).sum()} misses in 2,000 forecasts, where 20 were expected. "
        "The tests find too many misses. Basel zone: red",
        "The tests find too few misses",
        "bunched Fails. 20 misses in 2,000 forecasts, where 20 were expected. "
        "The tests find misses that are not independent",
    ]:
        assert claim in text
    overlapping = words(report(table, tables.backtest, level=0.01, horizon=10), "summary")
    assert "but not tested" in overlapping and "cannot say whether that will last" in overlapping


def thin_tables():
    two = forecasts({"a": (0, 1), "b": (1, 1)}, origins=30, horizons=2, series=2)
    lone, frame = forecasts({"a": (0, 1), "b": (1, 1)}), cases(series=2)
    keys, rng = frame.drop(columns=["centre", "sd"]), np.random.default_rng(0)
    perfect = two.assign(**{c: two[c].where(two.model == "b", two.observed) for c in COLUMNS})
    steps = two.assign(horizon=(two.date - two.origin).dt.days // 7)
    draws = {f"sample_{i}": frame.centre + rng.normal(size=len(frame)) for i in range(1, 21)}
    normal = [keys.assign(model=m, loc=frame.centre, scale=s) for m, s in [("a", 1), ("b", 90)]]
    above = {"model": "a", "output_type": "cdf", "target": "rate"}
    cdf = [keys.assign(**above, output_type_id=x, value=p) for x, p in [(50, 0.1), (150, 0.8)]]
    return {
        "categories": (pd.concat(cdf), {}, "category 70%, and that happened 100%"),
        "one row": (two.head(1), {}, "a is the only model ranked"),
        "no dates": (
            lone.assign(unique_id=lone.index % 40).drop(columns=["origin", "date"]),
            {},
            "again on as many new series is high",
        ),
        "dates alone": (lone.drop(columns=["origin", "unique_id"]), {}, "one step ahead"),
        "no cutoff": (lone.drop(columns="origin"), {}, "taken to be from one origin"),
        "no target date": (steps.drop(columns="date"), {}, "Use a:"),
        "no origin": (steps.drop(columns="origin"), {}, "Use a:"),
        "one level": (lone.drop(columns=COLUMNS[1:]), {}, "below its 5% quantile, where 5%"),
        "all zeros": (two.assign(observed=0.0, **dict.fromkeys(COLUMNS, 0.0)), {}, "Use a or b"),
        "perfect": (perfect, {}, "100% better"),
        "perfect baseline": (perfect, {"baseline": "a"}, "Keep the baseline, a:"),
        "draws": (keys.assign(model="a", **draws), {}, "The total of its means is"),
        "family": (pd.concat(normal), {"family": "normal"}, "With a floor at zero"),
    }


@pytest.mark.parametrize("name", thin_tables())
def test_thin_and_odd_tables_still_get_a_report(report, name):
    table, options, claim = thin_tables()[name]
    assert claim in words(report(table, tables.score, **options))


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1e-9, "<0.1%"), (0.016, "1.6%"), (0.5, "50%"), (0.996, "99.6%"), (1, "100%"),
     (0.99999, ">99.9%"), (1.46, "146%")],
)  # fmt: skip
def test_a_share_is_never_rounded_to_all_or_nothing(share, text):
    assert wording.percent(share) == text
