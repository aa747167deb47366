"""What must never change a result, and what always must."""

import numpy as np
import pandas as pd
import pytest

from propercast import tables
from propercast.tables.reading import read
from tests.tables.reading.test_reader import (
    KEYS,
    LAYOUTS,
    MEMBERS,
    NAMES,
    by_model,
    forecasts,
    renamed,
)


def column_a_model(wide):
    table = by_model(wide, ["", *NAMES[1:]], {key: key for key in KEYS[1:]})
    return table[[*KEYS[1:], "observed", "a", "b"]]


def prophet(wide):
    frame = renamed(wide, "shop", "cutoff", "horizon", "ds").drop(columns=["q05", "q95"])
    return frame.rename(columns={"q25": "yhat_lower", "q50": "yhat", "q75": "yhat_upper"})


def skforecast(wide):
    frame = renamed(wide, "level", "fold", "horizon", "date").drop(columns="horizon")
    return frame.assign(fold=pd.factorize(frame["fold"])[0], pred=frame["q50"])


def categories(wide):
    rows = [wide[KEYS].assign(predicted_label=label, predicted=1 / 3) for label in "cab"]
    return pd.concat(rows, ignore_index=True).assign(observed="a")


#: Each makes a table that states its origins or horizons, and comes with the options it needs.
TABLES = {name: (make, {}) for name, make in LAYOUTS.items()}
TABLES |= {f"{name}, draws": (make, {}) for name, make in MEMBERS.items()}
TABLES |= {
    "a column a model": (column_a_model, {}),
    "points": (lambda w: w[[*KEYS, "observed"]].assign(forecast=w["q50"]), {}),
    "prophet": (prophet, {"interval": 0.5}),
    "skforecast": (skforecast, {}),
    "categories": (categories, {}),
    "family": (
        lambda w: w[[*KEYS, "observed"]].assign(loc=w["q50"], scale=3),
        {"family": "normal"},
    ),
    "risk": (column_a_model, {"level": 0.25}),
}


def made(name):
    make, options = TABLES[name]
    frame = make(forecasts(np.random.default_rng(list(name.encode()))))
    return frame.rename(columns=str), options


def scored(data, **options):
    return tables.score(data, quiet=True, **options)


@pytest.mark.parametrize("name", TABLES)
def test_an_index_a_spare_column_or_a_format_changes_nothing(name, tmp_path):
    frame, options = made(name)
    rng, size = np.random.default_rng(0), len(frame)
    spare = frame.assign(
        remark=rng.choice(["", "checked"], size),
        run_at=pd.Timestamp("2024-05-01") + pd.to_timedelta(range(size), "s"),
        took=pd.to_timedelta(rng.integers(1, 9, size), "s"),
        holiday=rng.random(size) < 0.5,
        band=pd.cut(rng.random(size), 3),
    )
    key = {"location", "shop", "id"} & {*frame}
    priced, ignoring = spare.assign(price=rng.random(size)), {"ignore": "price"}
    priced.to_csv(tmp_path / "model.csv")
    priced.iloc[::-1].astype({"band": str}).to_parquet(tmp_path / "model.parquet")
    priced.astype({"took": str}).to_excel(tmp_path / "model.xlsx")
    forms = [(frame.reset_index(), {}), (spare, {}), (priced.reset_index(), ignoring)]
    forms += [(frame.rename(columns=dict.fromkeys(key, "unique_id")), {})]
    forms += [(path, ignoring) for path in sorted(tmp_path.iterdir())]
    plain = scored(frame, by="horizon", **options)
    for at, (form, more) in enumerate(forms):
        result = scored(form, by="horizon", **options, **more)
        pd.testing.assert_frame_equal(result, plain, obj=f"form {at}")


@pytest.mark.parametrize("name", TABLES)
def test_what_is_read_scores_as_the_table_does(name):
    frame, options = made(name)
    tidy = tables.read(frame, quiet=True, **options)
    pd.testing.assert_frame_equal(
        scored(tidy, by="horizon"), scored(frame, by="horizon", **options)
    )


OPTIONS = [
    {"kind": "median"},
    {"kind": "event"},
    {"ensemble": True},
    {"family": "logistic"},
    {"family": "logistic", "layout": "wide"},
    {"level": 0.75},
    {"interval": 0.9},
    {"categories": "b,c,a"},
    {"where": "horizon=1"},
    {"where": "model=b"},
    {"by": "horizon"},
    {"weights": "horizon"},
    {"encoding": "cp1252"},
    {"ignore": "absent"},
    {"rename": {"absent": "model"}},
]


@pytest.mark.parametrize("name", TABLES)
def test_every_option_has_an_effect_or_is_refused(name):
    frame, options = made(name)
    plain, used = scored(frame, **options), 0
    for option in OPTIONS:
        try:
            result = scored(frame, **options | option)
        except ValueError as error:
            assert str(error).startswith("data frame 1: "), option
            continue
        assert not result.equals(plain), option
        used += 1
    assert used >= 4


def test_options_with_nothing_to_act_on_are_refused():
    frame = pd.DataFrame({"id": ["a"], "y": 1.0, "forecast": 2.0})
    with pytest.raises(ValueError, match="dates has no effect"):
        read(frame, dates="day-first")
    for option in ("pending", "weights", "colour"):
        with pytest.raises(TypeError, match=option):
            tables.read(frame, **{option: True})


def test_a_level_is_taken_from_what_each_model_gives():
    draws = {f"C_draw_{at}": float(at) for at in range(1, 20)}
    columns = {"A_q10": 1.0, "A_q90": 9.0, "B_q50": 5.0, "A_draw_1": 0.0, "A_draw_2": 0.0}
    table = read(pd.DataFrame({"id": ["a"], "y": 3.0} | columns | draws), level=0.9)
    [own] = (batch for batch in table.batches if batch.model == "C")
    picked = table.at_level(0.9)
    found = {b.model: (b.levels, b.values().item()) for b in picked.batches}
    assert found == {"A": ((0.9,), 9), "C": ((0.9,), own.forecast().quantile(0.9).item())}
    assert "Left out, with no quantile at level 0.9: B." in picked.notes
    normal = pd.DataFrame({"id": ["a"], "y": 3.0, "loc": 10.0, "scale": 2.0})
    tidy = tables.read(normal, family="normal", level=0.975)
    assert tidy["value"].item() == pytest.approx(10 + 2 * 1.959964)
